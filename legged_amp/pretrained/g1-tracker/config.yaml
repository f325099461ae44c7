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
- synthetic:walk
styles: []
init: null
task: track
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
  scale_time: false
  up_axis: null
  add_travel: true
  level_ground: false
  refuse_wrong: true
synthetic:
  lift: 0.23
  fill_gaps: true
env:
  num_envs: 256
  schedule_envs: 256
  control_dt: 0.02
  episode_seconds: 6.0
  reference_state_init: 0.85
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
  push: 0.6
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
  yaw_rate_tolerance: 0.5
  yaw_rate_weight: 0.3
  smoothing_seconds: 0.4
  progress: true
  tapping_weight: 0.8
  rhythm_weight: 0.0
  rhythm_lift: 0.2
  flight_weight: 0.5
  crossing_weight: 0.0
  miss_weight: 0.9
  smoothness_weight: 0.02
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
  - 128
  - 128
  spectral_norm: false
  gradient_penalty: 2.0
  weight_decay: 0.0001
  output_penalty: 0.01
  learning_rate: 0.0005
  updates: 3
  batch_size: 512
  replay_size: 30000
  replay_share: 0.5
  reward_coef: 1.0
  standardize_reward: false
  blend: lerp
  task_weight: 0.3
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
  annealing_iterations: 1000
trust_region:
  enabled: false
  direction: new_old
  std: free
  delta: null
warm_start:
  steps: 150
  weight: 1.0
  fade_iterations: 350
  cloned_arms: false
eval:
  interval: 100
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
  min_iterations: 100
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
  motions: command line
  styles: default
  init: default
  task: command line
  learner: model
  sim: default
  device: default
  precision: default
  cuda_graphs: default
  seed: default
  max_minutes: default
  max_total_minutes: default
  max_iterations: command line
  robust: command line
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
  retarget.scale_time: track
  retarget.up_axis: default
  retarget.add_travel: default
  retarget.level_ground: default
  retarget.refuse_wrong: default
  synthetic.lift: default
  synthetic.fill_gaps: g1
  env.num_envs: model
  env.schedule_envs: model
  env.control_dt: default
  env.episode_seconds: model
  env.reference_state_init: track
  physics.dt: model
  physics.decimation: default
  physics.all_colliders: robust
  physics.solver: biped
  physics.device: default
  physics.contacts_per_env: default
  physics.isaacgym_python: default
  physics.patience_seconds: default
  actuators.realistic: robust
  actuators.deployed_gains: robust
  actuators.kp: default
  actuators.kd: default
  actuators.friction: default
  randomization.friction: robust+track+biped
  randomization.twist_friction: default
  randomization.payload: command line
  randomization.centre_of_mass: scaled to the robot
  randomization.stiffness: robust
  randomization.damping: robust
  randomization.strength: robust
  randomization.joint_offset: robust
  randomization.delay: robust+track
  randomization.sensor_noise: robust
  randomization.push: robust+track
  randomization.push_seconds: model
  terrain.levels: default
  commands.forward: g1
  commands.sideways: g1
  commands.yaw_rate: default
  commands.stand_share: default
  commands.uniform: default
  commands.limit_share: default
  commands.steps_on_the_spot: default
  commands.hold_seconds: default
  commands.acceleration: default
  commands.stopping_seconds: default
  commands.match_among: default
  commands.match_turning: default
  commands.source: default
  reward.kernel: default
  reward.speed_tolerance: default
  reward.yaw_rate_tolerance: default
  reward.yaw_rate_weight: default
  reward.smoothing_seconds: default
  reward.progress: default
  reward.tapping_weight: default
  reward.rhythm_weight: default
  reward.rhythm_lift: default
  reward.flight_weight: track
  reward.crossing_weight: default
  reward.miss_weight: default
  reward.smoothness_weight: track+biped
  reward.terms: default
  track.reward: default
  track.lead_in_seconds: default
  track.speeds: default
  track.sees_time: default
  track.start_from: default
  amp.discriminator: default
  amp.frames: required by the task
  amp.spacing: default
  amp.features: default
  amp.conditioned: default
  amp.stretch_clips: default
  amp.mend_clips: default
  amp.hidden: track
  amp.spectral_norm: default
  amp.gradient_penalty: track
  amp.weight_decay: default
  amp.output_penalty: default
  amp.learning_rate: default
  amp.updates: default
  amp.batch_size: default
  amp.replay_size: default
  amp.replay_share: default
  amp.reward_coef: default
  amp.standardize_reward: track
  amp.blend: default
  amp.task_weight: track
  amp.style_scale: default
  amp.ramp_iterations: track
  policy.hidden: model+biped
  policy.critic_hidden: model
  policy.activation: model
  policy.history: robust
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
  model.hidden: model+biped
  model.updates: default
  model.batch_size: default
  model.window: default
  model.replay_size: default
  model.learning_rate: default
  model.horizon: default
  model.gamma: default
  model.trace: default
  model.value_gradient: default
  model.policy_learning_rate: default
  model.annealing_iterations: command line
  trust_region.enabled: default
  trust_region.direction: default
  trust_region.std: default
  trust_region.delta: default
  warm_start.steps: model
  warm_start.weight: default
  warm_start.fade_iterations: default
  warm_start.cloned_arms: default
  eval.interval: command line
  eval.commands: default
  eval.episodes: default
  eval.course_speed: g1
  eval.style_speed: default
  eval.max_jitter: robust
  eval.max_joint_error: default
  eval.min_lift: default
  eval.delay: robust
  eval.video: default
  eval.physics_dt: default
  until_passed.min_iterations: robust+track
  until_passed.max_iterations: robust
  stress.friction: default
  stress.payload: default
  stress.delay: default
  stress.push: default
  stress.terrain: default
  stress.actuators: default
  threads.physics: command line
  threads.learner: command line
  checkpoint.interval_seconds: model
  checkpoint.keep: default
  ranks.timeout_seconds: default
  wandb.project: default
  wandb.offline: default
