physics: {all_colliders: true}
