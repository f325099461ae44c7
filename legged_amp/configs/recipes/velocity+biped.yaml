# A biped is shown its clips' gait, steered to the command.
learner: model
gait: {reference: true, start_from: auto}
commands: {acceleration: 1.5, hold_seconds: 3, limit_share: 0.2, stand_share: 0.12}
reward: {smoothness_weight: 0.02, progress: false, miss_weight: 0.5, flight_weight: 0.3}
amp:
  features: [gravity, joint_pos]  # captured feet float, sink and skim the floor
  hidden: [128, 128]
  batch_size: 256
  updates: 1
  gradient_penalty: 10
  task_weight: 0.85
  standardize_reward: false
  ramp_iterations: 0
