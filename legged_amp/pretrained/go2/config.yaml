format_version: 3
versions:
  legged-amp: 0.2.0
  python: 3.11.7
  torch: 2.13.0+cpu
  rsl-rl-lib: 6.1.0
  mujoco: 4.2.0
  numpy: 2.4.6
  onnx: 1.24.0
  onnxruntime: 1.32.0
robot: go2
motions:
- synthetic:trot
styles: []
init: null
task: velocity
learner: ppo
sim: mujoco
device: auto
precision: auto
cuda_graphs: false
seed: 0
max_minutes: null
max_total_minutes: null
max_iterations: 700
robust: true
get_up: false
mirror: true
commands_from_clips: false
read:
  fps: null
  leg_order: null
  joint_order: null
  quat_order: null
  source_robot: null
  take: null
  body_model: null
retarget:
  profile: null
  unit: null
  scale_time: true
  up_axis: null
  add_travel: true
  level_ground: false
  refuse_wrong: true
synthetic:
  lift: 0.23
  fill_gaps: false
env:
  num_envs: 512
  schedule_envs: null
  control_dt: 0.02
  episode_seconds: 10.0
  reference_state_init: 0.6
physics:
  dt: 0.007
  decimation: null
  all_colliders: true
  solver: newton
  device: auto
  contacts_per_env: 16
  isaacgym_python: null
  patience_seconds: 120.0
actuators:
  realistic: true
  deployed_gains: true
  kp: null
  kd: null
  friction: null
randomization:
  friction:
  - 0.25
  - 1.25
  twist_friction:
  - 0.0
  - 0.04
  payload:
  - -0.8
  - 4.34
  centre_of_mass: 0.033
  stiffness:
  - 0.85
  - 1.15
  damping:
  - 0.7
  - 1.3
  strength:
  - 0.85
  - 1.1
  joint_offset: 0.02
  delay:
  - 0.0
  - 0.03
  sensor_noise: 1.0
  push: 1.6
  push_seconds: 4.0
terrain:
  levels: 0
commands:
  forward:
  - 0.0
  - 1.8
  sideways:
  - -0.3
  - 0.3
  yaw_rate:
  - -1.0
  - 1.0
  stand_share: 0.1
  uniform: false
  limit_share: 0.0
  steps_on_the_spot: false
  hold_seconds: 6.0
  acceleration: 2.0
  stopping_seconds: 0.0
  match_among: 32
  match_turning: 0.3
  source: null
reward:
  kernel: peaked
  speed_tolerance: 0.25
  yaw_rate_tolerance: 0.25
  yaw_rate_weight: 0.35
  smoothing_seconds: 0.4
  progress: false
  tapping_weight: 0.0
  rhythm_weight: 0.0
  rhythm_lift: 0.2
  flight_weight: 0.0
  crossing_weight: 0.0
  miss_weight: 0.0
  smoothness_weight: 0.7
  terms: {}
track:
  reward: weighted
  lead_in_seconds: null
  speeds:
  - 0.8
  - 1.2
  sees_time: false
  start_from: null
amp:
  discriminator: true
  frames: 4
  spacing: 3
  features:
  - height
  - gravity
  - joint_pos
  - feet
  - clearance
  conditioned: true
  stretch_clips: true
  mend_clips: false
  hidden:
  - 256
  - 128
  spectral_norm: false
  gradient_penalty: 2.0
  weight_decay: 0.0001
  output_penalty: 0.01
  learning_rate: 0.0005
  updates: 2
  batch_size: 512
  replay_size: 30000
  replay_share: 0.5
  reward_coef: 1.0
  standardize_reward: false
  blend: lerp
  task_weight: 0.65
  style_scale: 0.02
  ramp_iterations: 0
policy:
  hidden:
  - 128
  - 128
  critic_hidden:
  - 128
  - 128
  activation: relu
  history: 4
  observations: []
  clock: true
  estimates_velocity: false
  action_scale: 0.4
  fallen_action_scale: null
  action_limit: 5.0
  bound: clip
  clip_targets: true
  averaging: 0.995
noise:
  kind: scheduled
  std: 0.18
  floor: 0.08
  iterations: 500
ppo:
  steps: 6
  epochs: 4
  mini_batches: 4
  learning_rate: 0.0005
  kl_target: 0.08
  gamma: 0.97
  gae_lambda: 0.8
  clip: 0.3
  entropy: 0.0
  value_loss: squared
  max_grad_norm: 1.0
model:
  steps: 4
  hidden:
  - 512
  - 512
  updates: 2
  batch_size: 256
  window: 4
  replay_size: 200000
  learning_rate: 0.0015
  horizon: 20
  gamma: 0.98
  trace: 0.95
  value_gradient: 0.4
  policy_learning_rate: 0.001
  annealing_iterations: 6000
trust_region:
  enabled: false
  direction: new_old
  std: free
  delta: null
warm_start:
  steps: 500
  weight: 1.0
  fade_iterations: 100
  cloned_arms: false
eval:
  interval: 200
  commands: null
  episodes: 6
  course_speed: 1.5
  style_speed: null
  max_jitter: 0.02
  max_joint_error: 0.15
  min_lift: null
  delay: 0.01
  video: false
  physics_dt: 0.002
until_passed:
  min_iterations: 1600
  max_iterations: 6000
stress:
  friction:
  - 0.6
  - 0.4
  - 0.25
  payload: null
  delay:
  - 0.01
  - 0.02
  - 0.04
  push:
  - 0.5
  - 1.0
  - 1.5
  terrain:
  - 1
  - 2
  - 4
  actuators: true
threads:
  physics: null
  learner: null
checkpoint:
  interval_seconds: 60.0
  keep: 2
ranks:
  timeout_seconds: 120.0
wandb:
  project: null
  offline: false
sources: {}
