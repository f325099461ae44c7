# Learning through a world model. It gains from wide layers, and needs few robots and little noise.
learner: model
until_passed: {min_iterations: 200, max_iterations: 8400}
eval: {interval: 200}
checkpoint: {interval_seconds: 180}  # they hold the replay
env: {num_envs: 256, schedule_envs: 256, episode_seconds: 6}
physics: {dt: 0.007}
randomization: {push: 0.6, push_seconds: 3}
policy:
  hidden: [256, 128]
  critic_hidden: [256, 128]
  activation: swish
  history: 3
  action_scale: 0.25
  estimates_velocity: false
  averaging: 0.99
noise: {kind: fixed, std: 0.15}
warm_start: {steps: 150}
model: {hidden: [256, 256]}
