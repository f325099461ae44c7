# Unitree G1 on flat ground. A fall takes a biped longer than a quadruped, so it looks further ahead and explores more.
robot: g1
motions: [twist2]
until_passed: {min_iterations: 1600, max_iterations: 2800}
commands: {forward: [0.0, 1.2], sideways: [-0.1, 0.1], acceleration: 1.0}  # the clips have no side steps
physics: {dt: 0.01, all_colliders: false}
policy: {hidden: [192, 128], critic_hidden: [192, 128]}
ppo: {steps: 12, epochs: 3, gamma: 0.985, gae_lambda: 0.9, kl_target: 0.04}
noise: {std: 0.6, floor: 0.18, iterations: 1800}
reward:
  {rhythm_weight: 0.3, rhythm_lift: 0.09, yaw_rate_weight: 0.35, smoothness_weight: 0.02, progress: false, tapping_weight: 0}
randomization: {push: 0.3}
warm_start: {fade_iterations: 100}
amp:
  features: [gravity, joint_pos, feet]  # captured feet float and sink by centimetres, so heights would give it away
  gradient_penalty: 10
  updates: 2
  task_weight: 0.65
  standardize_reward: false
eval: {interval: 400, min_lift: 0.05}
