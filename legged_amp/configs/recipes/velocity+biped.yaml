# A fall takes a biped longer than a quadruped, so it looks further ahead and explores more.
until_passed: {min_iterations: 2100, max_iterations: 4200}
eval: {interval: 700}
commands:
  acceleration: 1.5
  stopping_seconds: 0.3
  hold_seconds: 4
  limit_share: 0.3
  stand_share: 0.12
  match_among: 96
  match_turning: 0.8
physics: {all_colliders: false}
ppo: {epochs: 3, gamma: 0.985}
noise: {std: 0.5, floor: 0.13, iterations: 1800}
reward:
  rhythm_weight: 0.3
  rhythm_lift: 0.11
  flight_weight: 1
  smoothing_seconds: 0.7
  speed_tolerance: 0.2
  yaw_rate_tolerance: 0.35
  yaw_rate_weight: 0.35
  smoothness_weight: 0.05
  crossing_weight: 1
  progress: false
  tapping_weight: 0
randomization: {push: 0.3}
warm_start: {cloned_arms: true, fade_iterations: 100}
amp:
  features: [gravity, joint_pos, feet]  # captured feet float and sink, so heights would give the policy away
  gradient_penalty: 10
  updates: 2
  task_weight: 0.65
  standardize_reward: false
  stretch_clips: false
