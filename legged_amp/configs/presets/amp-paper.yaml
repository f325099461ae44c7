# Escontrela et al. 2022, "Adversarial Motion Priors Make Good Substitutes for Complex Reward Functions", on the A1.
# The values are those of the paper and of its released configuration. They are sized for a GPU.
base: a1
mirror: false
precision: fp32
until_passed: {min_iterations: 1000, max_iterations: 30000}
eval: {interval: 500}
env: {num_envs: 5480, schedule_envs: 5480, control_dt: 0.03333333333333333, episode_seconds: 20, reference_state_init: 0.85}
physics: {decimation: 6}
actuators: {kp: 80, kd: 1}
randomization:
  friction: [0.25, 1.75]
  payload: [-1, 1]
  stiffness: [0.9, 1.1]
  damping: [0.9, 1.1]
  sensor_noise: 1
  push: 1
  push_seconds: 15
commands:
  forward: [-1, 2]
  sideways: [-0.3, 0.3]
  yaw_rate: [-1.57, 1.57]
  uniform: true
  stand_share: 0
  hold_seconds: 10
  acceleration: null
  match_among: 1
reward:
  kernel: gaussian
  speed_tolerance: 0.5
  yaw_rate_tolerance: 0.5
  yaw_rate_weight: 0.25
  smoothing_seconds: 0
  progress: false
  miss_weight: 0
  tapping_weight: 0
  smoothness_weight: 0
amp:
  frames: 2
  spacing: 1
  features: [joint_pos, feet, lin_vel, ang_vel, joint_vel, height]
  conditioned: false
  stretch_clips: false
  mend_clips: false
  standardize_reward: false
  ramp_iterations: 0
  hidden: [1024, 512]
  gradient_penalty: 10
  weight_decay: 0.0005
  output_penalty: 0.05
  learning_rate: 0.001
  updates: 20
  batch_size: 32880
  replay_size: 1000000
  replay_share: 1
  task_weight: 0.3
policy:
  hidden: [512, 256, 128]
  critic_hidden: [512, 256, 128]
  activation: elu
  history: 1
  clock: false
  action_scale: 0.25
  action_limit: 100
  clip_targets: false
  averaging: 0
noise: {kind: learned, std: 1, floor: 0.05}
ppo:
  steps: 24
  epochs: 5
  mini_batches: 4
  learning_rate: 0.001
  kl_target: 0.01
  gamma: 0.99
  gae_lambda: 0.95
  clip: 0.2
  entropy: 0.01
warm_start: {steps: 0}
