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
robot: g1
motions:
- accad
- cmu_walk_jog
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
max_iterations: null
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
env:
  num_envs: 256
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
  realistic: true
  deployed_gains: true
  kp: null
  kd: null
  friction: null
randomization:
  friction:
  - 0.5
  - 1.25
  twist_friction:
  - 0.0
  - 0.0
  payload:
  - -1.0
  - 3.0
  centre_of_mass: 0.078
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
  - 0.02
  sensor_noise: 1.0
  push: 1.0
  push_seconds: 3.0
terrain:
  levels: 0
commands:
  forward:
  - -0.6
  - 2.2
  sideways:
  - -0.4
  - 0.4
  yaw_rate:
  - -1.0
  - 1.0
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
  straighten: 0.18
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
  - 128
  - 128
  spectral_norm: false
  gradient_penalty: 10.0
  weight_decay: 0.0001
  output_penalty: 0.01
  learning_rate: 0.0005
  updates: 1
  batch_size: 256
  replay_size: 30000
  replay_share: 0.5
  reward_coef: 1.0
  standardize_reward: false
  blend: lerp
  task_weight: 0.85
  style_scale: 0.02
  ramp_iterations: 0
policy:
  hidden:
  - 512
  - 256
  critic_hidden:
  - 256
  - 128
  activation: swish
  history: 4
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
  annealing_iterations: 600
trust_region:
  enabled: false
  direction: new_old
  std: free
  delta: null
warm_start:
  steps: 150
  weight: 1.0
  fade_iterations: 350
eval:
  interval: 200
  commands: null
  episodes: 6
  course_speed: 1.2
  style_speed: null
  max_jitter: 0.02
  max_joint_error: 0.15
  min_lift: null
  delay: 0.01
  video: false
  physics_dt: 0.002
until_passed:
  min_iterations: 200
  max_iterations: 3000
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
  interval_seconds: 180.0
  keep: 2
ranks:
  timeout_seconds: 120.0
wandb:
  project: null
  offline: false
sources:
  robot: g1
  motions: the --init run
  styles: the --init run
  init: command line
  task: the --init run
  learner: the --init run
  sim: the --init run
  device: default
  precision: the --init run
  cuda_graphs: the --init run
  seed: the --init run
  max_minutes: default
  max_total_minutes: default
  max_iterations: command line
  robust: the --init run
  get_up: the --init run
  mirror: the --init run
  commands_from_clips: the --init run
  read.fps: the --init run
  read.leg_order: the --init run
  read.joint_order: the --init run
  read.quat_order: the --init run
  read.source_robot: the --init run
  read.take: the --init run
  read.body_model: the --init run
  retarget.profile: the --init run
  retarget.unit: the --init run
  retarget.scale_time: the --init run
  retarget.up_axis: the --init run
  retarget.add_travel: the --init run
  retarget.level_ground: the --init run
  retarget.refuse_wrong: the --init run
  synthetic.lift: the --init run
  env.num_envs: the --init run
  env.schedule_envs: the --init run
  env.control_dt: the --init run
  env.episode_seconds: the --init run
  env.reference_state_init: the --init run
  physics.dt: the --init run
  physics.decimation: the --init run
  physics.all_colliders: the --init run
  physics.solver: the --init run
  physics.device: default
  physics.contacts_per_env: the --init run
  physics.isaacgym_python: default
  physics.patience_seconds: the --init run
  actuators.realistic: the --init run
  actuators.deployed_gains: the --init run
  actuators.kp: the --init run
  actuators.kd: the --init run
  actuators.friction: the --init run
  randomization.friction: the --init run
  randomization.twist_friction: the --init run
  randomization.payload: the --init run
  randomization.centre_of_mass: the --init run
  randomization.stiffness: the --init run
  randomization.damping: the --init run
  randomization.strength: the --init run
  randomization.joint_offset: the --init run
  randomization.delay: the --init run
  randomization.sensor_noise: the --init run
  randomization.push: the --init run
  randomization.push_seconds: the --init run
  terrain.levels: the --init run
  commands.forward: the --init run
  commands.sideways: the --init run
  commands.yaw_rate: the --init run
  commands.stand_share: the --init run
  commands.uniform: the --init run
  commands.limit_share: the --init run
  commands.steps_on_the_spot: the --init run
  commands.hold_seconds: the --init run
  commands.acceleration: the --init run
  commands.stopping_seconds: the --init run
  commands.match_among: the --init run
  commands.match_turning: the --init run
  commands.source: the --init run
  reward.kernel: the --init run
  reward.speed_tolerance: the --init run
  reward.yaw_rate_tolerance: the --init run
  reward.yaw_rate_weight: the --init run
  reward.smoothing_seconds: the --init run
  reward.progress: the --init run
  reward.tapping_weight: the --init run
  reward.flight_weight: command line
  reward.haste_weight: the --init run
  reward.miss_weight: the --init run
  reward.smoothness_weight: the --init run
  reward.terms: the --init run
  gait.reference: the --init run
  gait.weight: the --init run
  gait.lift: the --init run
  gait.straighten: the --init run
  gait.start_from: the --init run
  track.reward: the --init run
  track.lead_in_seconds: the --init run
  track.speeds: the --init run
  track.starts_lying: the --init run
  track.sees_time: the --init run
  track.start_from: the --init run
  amp.discriminator: the --init run
  amp.frames: the --init run
  amp.spacing: the --init run
  amp.features: the --init run
  amp.conditioned: the --init run
  amp.stretch_clips: the --init run
  amp.mend_clips: the --init run
  amp.hidden: the --init run
  amp.spectral_norm: the --init run
  amp.gradient_penalty: the --init run
  amp.weight_decay: the --init run
  amp.output_penalty: the --init run
  amp.learning_rate: the --init run
  amp.updates: the --init run
  amp.batch_size: the --init run
  amp.replay_size: the --init run
  amp.replay_share: the --init run
  amp.reward_coef: the --init run
  amp.standardize_reward: the --init run
  amp.blend: the --init run
  amp.task_weight: the --init run
  amp.style_scale: the --init run
  amp.ramp_iterations: the --init run
  policy.hidden: the --init run
  policy.critic_hidden: the --init run
  policy.activation: the --init run
  policy.history: the --init run
  policy.observations: the --init run
  policy.clock: the --init run
  policy.estimates_velocity: the --init run
  policy.action_scale: the --init run
  policy.fallen_action_scale: the --init run
  policy.action_limit: the --init run
  policy.bound: the --init run
  policy.clip_targets: the --init run
  policy.averaging: the --init run
  noise.kind: the --init run
  noise.std: the --init run
  noise.floor: the --init run
  noise.iterations: the --init run
  ppo.steps: the --init run
  ppo.epochs: the --init run
  ppo.mini_batches: the --init run
  ppo.learning_rate: the --init run
  ppo.kl_target: the --init run
  ppo.gamma: the --init run
  ppo.gae_lambda: the --init run
  ppo.clip: the --init run
  ppo.entropy: the --init run
  ppo.value_loss: the --init run
  ppo.max_grad_norm: the --init run
  model.steps: the --init run
  model.hidden: the --init run
  model.updates: the --init run
  model.batch_size: the --init run
  model.window: the --init run
  model.replay_size: the --init run
  model.learning_rate: the --init run
  model.horizon: the --init run
  model.gamma: the --init run
  model.trace: the --init run
  model.value_gradient: the --init run
  model.policy_learning_rate: command line
  model.annealing_iterations: command line
  trust_region.enabled: the --init run
  trust_region.direction: the --init run
  trust_region.std: the --init run
  trust_region.delta: the --init run
  warm_start.steps: the --init run
  warm_start.weight: the --init run
  warm_start.fade_iterations: the --init run
  eval.interval: the --init run
  eval.commands: the --init run
  eval.episodes: command line
  eval.course_speed: the --init run
  eval.style_speed: the --init run
  eval.max_jitter: the --init run
  eval.max_joint_error: the --init run
  eval.min_lift: the --init run
  eval.delay: the --init run
  eval.video: the --init run
  eval.physics_dt: the --init run
  until_passed.min_iterations: the --init run
  until_passed.max_iterations: the --init run
  stress.friction: the --init run
  stress.payload: the --init run
  stress.delay: the --init run
  stress.push: the --init run
  stress.terrain: the --init run
  stress.actuators: the --init run
  threads.physics: command line
  threads.learner: command line
  checkpoint.interval_seconds: the --init run
  checkpoint.keep: the --init run
  ranks.timeout_seconds: the --init run
  wandb.project: default
  wandb.offline: default
