format_version: 2
versions:
  legged-amp: 0.1.0
  python: 3.11.7
  torch: 2.13.0+cpu
  rsl-rl-lib: 6.1.0
  mujoco: 3.14.0
  mjbatch: 0.1.4
  numpy: 2.4.6
  onnx: 1.24.0
  onnxruntime: 1.32.0
robot: a1
motions:
- synthetic:trot
styles: []
init: null
task: track
sim: mujoco
device: auto
precision: auto
seed: 0
max_minutes: null
max_total_minutes: null
max_iterations: 2
robust: false
get_up: false
mirror: false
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
synthetic:
  lift: 0.23
  fill_gaps: false
env:
  num_envs: 2
  control_dt: 0.02
  episode_seconds: 10.0
  reference_state_init: 0.8
physics:
  dt: 0.007
  decimation: null
  all_colliders: true
  device: auto
  contacts_per_env: 16
  isaacgym_python: null
  patience_seconds: 120.0
actuators:
  realistic: false
  deployed_gains: false
  kp: null
  kd: null
  friction: null
randomization:
  friction:
  - 1.0
  - 1.0
  twist_friction:
  - 0.0
  - 0.0
  payload:
  - 0.0
  - 0.0
  centre_of_mass: 0.0
  stiffness:
  - 1.0
  - 1.0
  damping:
  - 1.0
  - 1.0
  strength:
  - 1.0
  - 1.0
  joint_offset: 0.0
  delay:
  - 0.0
  - 0.0
  sensor_noise: 0.0
  push: 0.0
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
  steps_on_the_spot: false
  hold_seconds: 6.0
  acceleration: 2.0
  source: null
reward:
  speed_tolerance: 0.25
  yaw_rate_tolerance: 0.5
  yaw_rate_weight: 0.3
  smoothing_seconds: 0.4
  progress: true
  tapping_weight: 0.8
  rhythm_weight: 0.0
  rhythm_lift: 0.2
  rhythm_flight: false
  smoothness_weight: 0.1
  terms: {}
track:
  reward: weighted
  lead_in_seconds: 1.2
amp:
  discriminator: false
  frames: 1
  spacing: 3
  features:
  - height
  - gravity
  - joint_pos
  - feet
  - clearance
  conditioned: true
  stretch_clips: true
  mend_clips: true
  hidden:
  - 8
  spectral_norm: false
  gradient_penalty: 2.0
  weight_decay: 0.0001
  output_penalty: 0.01
  learning_rate: 0.0005
  updates: 3
  batch_size: 8
  replay_size: 16
  replay_share: 0.5
  reward_coef: 1.0
  standardize_reward: false
  blend: lerp
  task_weight: 0.3
  style_scale: 0.02
  ramp_iterations: 0
policy:
  hidden:
  - 8
  critic_hidden:
  - 8
  activation: relu
  history: 2
  observations: []
  clock: true
  action_scale: 0.3
  fallen_action_scale: null
  action_limit: 5.0
  bound: clip
  clip_targets: true
  averaging: 0.9
noise:
  kind: scheduled
  std: 0.35
  floor: 0.12
  iterations: 400
ppo:
  steps: 8
  epochs: 5
  mini_batches: 4
  learning_rate: 0.0005
  kl_target: 0.04
  gamma: 0.975
  gae_lambda: 0.9
  clip: 0.3
  entropy: 0.0
  value_loss: squared
  max_grad_norm: 1.0
trust_region:
  enabled: false
  direction: new_old
  std: free
  delta: null
warm_start:
  steps: 1000
  lead_seconds: 0.04
  gravity_compensation: 1.0
  weight: 1.0
  fade_iterations: 350
eval:
  interval: 100
  commands: null
  episodes: 1
  course_speed: null
  style_speed: null
  max_jitter: 0.025
  max_joint_error: 0.15
  min_lift: null
  delay: 0.0
  video: false
  physics_dt: 0.0035
until_passed:
  min_iterations: 200
  max_iterations: 1500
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
  physics: 1
  learner: 1
checkpoint:
  interval_seconds: 60.0
  keep: 2
ranks:
  timeout_seconds: 120.0
wandb:
  project: null
  offline: false
