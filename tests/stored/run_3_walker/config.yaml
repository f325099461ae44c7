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
robot: /tmp/s/legs.yaml
motions:
- synthetic:walk
styles: []
init: null
task: velocity
learner: model
sim: mujoco
device: auto
precision: auto
cuda_graphs: false
seed: 0
max_minutes: null
max_total_minutes: null
max_iterations: 2
robust: false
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
env:
  num_envs: 4
  schedule_envs: 256
  control_dt: 0.02
  episode_seconds: 10.0
  reference_state_init: 0.6
physics:
  dt: 0.007
  decimation: null
  all_colliders: true
  solver: pgs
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
  push: 0.6
  push_seconds: 3.0
terrain:
  levels: 0
commands:
  forward:
  - 0.3
  - 0.3
  sideways:
  - 0.0
  - 0.0
  yaw_rate:
  - 0.0
  - 0.0
  stand_share: 0.12
  uniform: false
  limit_share: 0.2
  steps_on_the_spot: false
  hold_seconds: 3.0
  acceleration: 1.5
  stopping_seconds: 0.0
  match_among: 32
  match_turning: 0.3
  source: null
reward:
  kernel: peaked
  speed_tolerance: 0.25
  yaw_rate_tolerance: 0.5
  yaw_rate_weight: 0.3
  smoothing_seconds: 0.4
  progress: false
  tapping_weight: 0.8
  flight_weight: 0.3
  haste_weight: 1.0
  miss_weight: 0.5
  smoothness_weight: 0.02
  terms: {}
gait:
  reference: true
  weight: 0.5
  lift: 0.08
  straighten: 0.12
  start_from: auto
track:
  reward: weighted
  lead_in_seconds: null
  speeds:
  - 0.8
  - 1.2
  starts_lying: true
  sees_time: false
  start_from: null
amp:
  discriminator: true
  frames: 4
  spacing: 3
  features:
  - gravity
  - joint_pos
  conditioned: true
  stretch_clips: true
  mend_clips: true
  hidden:
  - 8
  spectral_norm: false
  gradient_penalty: 10.0
  weight_decay: 0.0001
  output_penalty: 0.01
  learning_rate: 0.0005
  updates: 1
  batch_size: 8
  replay_size: 8
  replay_share: 0.5
  reward_coef: 1.0
  standardize_reward: false
  blend: lerp
  task_weight: 0.85
  style_scale: 0.02
  ramp_iterations: 0
policy:
  hidden:
  - 8
  critic_hidden:
  - 8
  activation: swish
  history: 3
  observations: []
  clock: true
  estimates_velocity: false
  action_scale: 0.25
  fallen_action_scale: null
  action_limit: 5.0
  bound: clip
  clip_targets: true
  averaging: 0.99
noise:
  kind: fixed
  std: 0.15
  floor: 0.08
  iterations: 600
ppo:
  steps: 12
  epochs: 4
  mini_batches: 4
  learning_rate: 0.0005
  kl_target: 0.04
  gamma: 0.97
  gae_lambda: 0.9
  clip: 0.3
  entropy: 0.0
  value_loss: squared
  max_grad_norm: 1.0
model:
  steps: 4
  hidden:
  - 8
  updates: 2
  batch_size: 4
  window: 4
  replay_size: 16
  learning_rate: 0.0015
  horizon: 2
  gamma: 0.98
  trace: 0.95
  value_gradient: 0.4
  policy_learning_rate: 0.001
  annealing_iterations: 2000
trust_region:
  enabled: false
  direction: new_old
  std: free
  delta: null
warm_start:
  steps: 5
  weight: 1.0
  fade_iterations: 350
eval:
  interval: 200
  commands: null
  episodes: 1
  course_speed: 1.2
  style_speed: null
  max_jitter: 0.025
  max_joint_error: 0.15
  min_lift: null
  delay: 0.0
  video: false
  physics_dt: 0.002
until_passed:
  min_iterations: 400
  max_iterations: 4000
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
  interval_seconds: 180.0
  keep: 1
ranks:
  timeout_seconds: 120.0
wandb:
  project: null
  offline: false
sources:
  robot: command line
  motions: command line
  styles: default
  init: default
  task: default
  learner: model
  sim: default
  device: default
  precision: default
  cuda_graphs: default
  seed: default
  max_minutes: default
  max_total_minutes: default
  max_iterations: command line
  robust: default
  get_up: default
  mirror: default
  commands_from_clips: default
  read.fps: default
  read.leg_order: default
  read.joint_order: default
  read.quat_order: default
  read.source_robot: default
  read.take: default
  read.body_model: default
  retarget.profile: default
  retarget.unit: default
  retarget.scale_time: default
  retarget.up_axis: default
  retarget.add_travel: default
  retarget.level_ground: default
  retarget.refuse_wrong: default
  synthetic.lift: default
  env.num_envs: command line
  env.schedule_envs: model
  env.control_dt: default
  env.episode_seconds: model+velocity+biped
  env.reference_state_init: default
  physics.dt: model
  physics.decimation: default
  physics.all_colliders: default
  physics.solver: biped
  physics.device: default
  physics.contacts_per_env: default
  physics.isaacgym_python: default
  physics.patience_seconds: default
  actuators.realistic: default
  actuators.deployed_gains: default
  actuators.kp: default
  actuators.kd: default
  actuators.friction: default
  randomization.friction: default
  randomization.twist_friction: default
  randomization.payload: default
  randomization.centre_of_mass: default
  randomization.stiffness: default
  randomization.damping: default
  randomization.strength: default
  randomization.joint_offset: default
  randomization.delay: default
  randomization.sensor_noise: default
  randomization.push: model
  randomization.push_seconds: model
  terrain.levels: default
  commands.forward: command line
  commands.sideways: command line
  commands.yaw_rate: command line
  commands.stand_share: velocity+biped
  commands.uniform: default
  commands.limit_share: velocity+biped
  commands.steps_on_the_spot: default
  commands.hold_seconds: velocity+biped
  commands.acceleration: velocity+biped
  commands.stopping_seconds: default
  commands.match_among: default
  commands.match_turning: default
  commands.source: default
  reward.kernel: default
  reward.speed_tolerance: default
  reward.yaw_rate_tolerance: default
  reward.yaw_rate_weight: default
  reward.smoothing_seconds: default
  reward.progress: velocity+biped
  reward.tapping_weight: default
  reward.flight_weight: velocity+biped
  reward.haste_weight: default
  reward.miss_weight: velocity+biped
  reward.smoothness_weight: velocity+biped
  reward.terms: default
  gait.reference: velocity+biped
  gait.weight: default
  gait.lift: default
  gait.straighten: default
  gait.start_from: velocity+biped
  track.reward: default
  track.lead_in_seconds: default
  track.speeds: default
  track.starts_lying: default
  track.sees_time: default
  track.start_from: default
  amp.discriminator: default
  amp.frames: default
  amp.spacing: default
  amp.features: velocity+biped
  amp.conditioned: default
  amp.stretch_clips: default
  amp.mend_clips: default
  amp.hidden: command line
  amp.spectral_norm: default
  amp.gradient_penalty: velocity+biped
  amp.weight_decay: default
  amp.output_penalty: default
  amp.learning_rate: default
  amp.updates: velocity+biped
  amp.batch_size: command line
  amp.replay_size: command line
  amp.replay_share: default
  amp.reward_coef: default
  amp.standardize_reward: velocity+biped
  amp.blend: default
  amp.task_weight: velocity+biped
  amp.style_scale: default
  amp.ramp_iterations: velocity+biped
  policy.hidden: command line
  policy.critic_hidden: command line
  policy.activation: model
  policy.history: model
  policy.observations: default
  policy.clock: default
  policy.estimates_velocity: model
  policy.action_scale: model
  policy.fallen_action_scale: default
  policy.action_limit: default
  policy.bound: default
  policy.clip_targets: default
  policy.averaging: model
  noise.kind: model
  noise.std: model
  noise.floor: default
  noise.iterations: default
  ppo.steps: biped
  ppo.epochs: default
  ppo.mini_batches: default
  ppo.learning_rate: default
  ppo.kl_target: biped
  ppo.gamma: default
  ppo.gae_lambda: biped
  ppo.clip: default
  ppo.entropy: default
  ppo.value_loss: default
  ppo.max_grad_norm: default
  model.steps: default
  model.hidden: command line
  model.updates: default
  model.batch_size: command line
  model.window: default
  model.replay_size: command line
  model.learning_rate: default
  model.horizon: command line
  model.gamma: default
  model.trace: default
  model.value_gradient: default
  model.policy_learning_rate: default
  model.annealing_iterations: model+velocity+biped
  trust_region.enabled: default
  trust_region.direction: default
  trust_region.std: default
  trust_region.delta: default
  warm_start.steps: command line
  warm_start.weight: default
  warm_start.fade_iterations: default
  eval.interval: model
  eval.commands: default
  eval.episodes: command line
  eval.course_speed: g1
  eval.style_speed: default
  eval.max_jitter: default
  eval.max_joint_error: default
  eval.min_lift: default
  eval.delay: default
  eval.video: default
  eval.physics_dt: default
  until_passed.min_iterations: model+velocity+biped
  until_passed.max_iterations: model+velocity+biped
  stress.friction: default
  stress.payload: default
  stress.delay: default
  stress.push: default
  stress.terrain: default
  stress.actuators: default
  threads.physics: command line
  threads.learner: command line
  checkpoint.interval_seconds: model
  checkpoint.keep: command line
  ranks.timeout_seconds: default
  wandb.project: default
  wandb.offline: default
