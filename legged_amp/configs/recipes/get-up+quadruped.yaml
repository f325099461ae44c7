# The world model finds gentler ways up than PPO does.
learner: model
policy: {fallen_action_scale: 1.2, picks_a_side: true}
commands: {limit_share: 0.3}  # or it gives up side steps and turns on the spot
