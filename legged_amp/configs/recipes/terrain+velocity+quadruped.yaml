# Uneven ground. A step pays off later than a stride on the flat does, so it looks further ahead and clones for longer.
learner: ppo
until_passed: {min_iterations: 2000, max_iterations: 8400}
eval: {interval: 500}
policy: {history: 4}
noise: {iterations: 5000, floor: 0.12}
ppo: {gamma: 0.98, steps: 8, kl_target: 0.04, gae_lambda: 0.9}
warm_start: {steps: 2500, fade_iterations: 8000}
reward: {yaw_rate_weight: 0.25, progress: true, miss_weight: 0, tapping_weight: 0, smoothness_weight: 0.3}
amp:
  features: [height, joint_pos, feet, clearance]  # without gravity, so that the body may pitch with the ground
  task_weight: 0.7
  standardize_reward: true
  mend_clips: false
  gradient_penalty: 2
  updates: 2
