# Rough ground, for a policy that cannot see it.
until_passed: {min_iterations: 2000, max_iterations: 8400}  # the exam is on the flat, and the stairs take longer
eval: {interval: 500}
synthetic: {lift: 0.42}  # high enough to clear a step
physics: {all_colliders: false}  # a height field is slow to collide with
policy: {history: 4}
noise: {iterations: 2000, floor: 0.12}
reward: {yaw_rate_weight: 0.25, progress: false, miss_weight: 0, tapping_weight: 0}
amp:
  features: [height, joint_pos, feet, clearance]  # without gravity, so that the body may pitch with the ground
  # The clips know no stairs, so the prior is gentler.
  task_weight: 0.75
  standardize_reward: false
  mend_clips: false
  gradient_penalty: 2
  updates: 2
