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
  lift: 0.26
env:
  num_envs: 512
  schedule_envs: 512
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
  - 0.5
  - 1.25
  twist_friction:
  - 0.0
  - 0.026
  payload:
  - -0.8
  - 3.0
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
  push: 0.6
  push_seconds: 4.0
  map_noise: 0.012
  map_delay: 0.08
  map_shift: 0.025
  map_holes: 0.4
  map_lost_share: 0.06
terrain:
  levels: 9
  slope: 2.5
  slope_share: 0.5
  step: 0.02
  tread: 0.3
  steps: 6
  stairs_share: 6.0
  bump: 0.015
  rough_share: 0.0
  kerb: 0.02
  kerbs_share: 0.5
  box: 0.015
  boxes_share: 0.5
  gap: 0.02
  gaps_share: 0.0
  spacing: 0.9
  file: null
  own_width: 8.0
  own_height: 0.3
  own_up_axis: null
  own_share: 6.0
commands:
  forward:
  - 0.0
  - 1.2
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
  yaw_rate_tolerance: 0.5
  yaw_rate_weight: 0.25
  smoothing_seconds: 0.4
  progress: true
  tapping_weight: 0.0
  flight_weight: 0.0
  haste_weight: 0.0
  miss_weight: 0.0
  smoothness_weight: 0.3
  terms: {}
  late_terms:
    level_smoothness: -2.0
gait:
  reference: false
  weight: 0.5
  lift: 0.08
  straighten: 0.12
  start_from: null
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
  - height
  - joint_pos
  - feet
  - clearance
  key_bodies: []
  conditioned: true
  stretch_clips: true
  mend_clips: false
  adapt_clips: true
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
  standardize_reward: true
  blend: lerp
  task_weight: 0.7
  style_scale: 0.02
  ramp_iterations: 200
policy:
  hidden:
  - 256
  - 128
  critic_hidden:
  - 256
  - 128
  activation: relu
  history: 4
  observations: []
  sees_ground: true
  clock: true
  estimates_velocity: false
  action_scale: 0.4
  fallen_action_scale: null
  picks_a_side: false
  action_limit: 5.0
  bound: clip
  clip_targets: true
  averaging: 0.995
noise:
  kind: scheduled
  std: 0.28
  floor: 0.12
  iterations: 5000
ppo:
  steps: 8
  epochs: 4
  mini_batches: 4
  learning_rate: 0.0005
  kl_target: 0.04
  gamma: 0.98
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
  annealing_iterations: 6000
trust_region:
  enabled: false
  direction: new_old
  std: free
  delta: null
warm_start:
  steps: 2500
  weight: 1.0
  fade_iterations: 8000
eval:
  interval: 500
  commands: null
  episodes: 6
  course_speed: null
  style_speed: null
  max_jitter: 0.02
  max_joint_error: 0.15
  min_lift: null
  min_level: null
  delay: 0.01
  video: false
  physics_dt: 0.002
until_passed:
  min_iterations: 2000
  max_iterations: 8400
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
sources:
  robot: go2
  motions: go2
  styles: default
  init: default
  task: default
  learner: default
  sim: default
  device: default
  precision: default
  cuda_graphs: default
  seed: default
  max_minutes: default
  max_total_minutes: default
  max_iterations: command line
  robust: go2-stairs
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
  synthetic.lift: go2-stairs
  env.num_envs: default
  env.schedule_envs: default
  env.control_dt: default
  env.episode_seconds: default
  env.reference_state_init: default
  physics.dt: default
  physics.decimation: default
  physics.all_colliders: robust
  physics.solver: default
  physics.device: default
  physics.contacts_per_env: default
  physics.isaacgym_python: default
  physics.patience_seconds: default
  actuators.realistic: robust
  actuators.deployed_gains: robust
  actuators.kp: default
  actuators.kd: default
  actuators.friction: default
  randomization.friction: terrain+robust+velocity+quadruped
  randomization.twist_friction: scaled to the robot
  randomization.payload: go2-stairs
  randomization.centre_of_mass: scaled to the robot
  randomization.stiffness: robust
  randomization.damping: robust
  randomization.strength: robust
  randomization.joint_offset: robust
  randomization.delay: robust
  randomization.sensor_noise: robust
  randomization.push: terrain+robust+velocity+quadruped
  randomization.push_seconds: default
  randomization.map_noise: robust
  randomization.map_delay: robust
  randomization.map_shift: robust
  randomization.map_holes: robust
  randomization.map_lost_share: robust
  terrain.levels: go2-stairs
  terrain.slope: go2-stairs
  terrain.slope_share: go2-stairs
  terrain.step: default
  terrain.tread: default
  terrain.steps: default
  terrain.stairs_share: go2-stairs
  terrain.bump: default
  terrain.rough_share: go2-stairs
  terrain.kerb: default
  terrain.kerbs_share: default
  terrain.box: default
  terrain.boxes_share: default
  terrain.gap: default
  terrain.gaps_share: default
  terrain.spacing: default
  terrain.file: default
  terrain.own_width: default
  terrain.own_height: default
  terrain.own_up_axis: default
  terrain.own_share: default
  commands.forward: go2-stairs
  commands.sideways: default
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
  reward.yaw_rate_weight: terrain+velocity+quadruped
  reward.smoothing_seconds: default
  reward.progress: terrain+velocity+quadruped
  reward.tapping_weight: terrain+velocity+quadruped
  reward.flight_weight: default
  reward.haste_weight: default
  reward.miss_weight: terrain+velocity+quadruped
  reward.smoothness_weight: terrain+velocity+quadruped
  reward.terms: default
  reward.late_terms: terrain+robust+velocity+quadruped
  gait.reference: default
  gait.weight: default
  gait.lift: default
  gait.straighten: default
  gait.start_from: default
  track.reward: default
  track.lead_in_seconds: default
  track.speeds: default
  track.starts_lying: default
  track.sees_time: default
  track.start_from: default
  amp.discriminator: default
  amp.frames: default
  amp.spacing: default
  amp.features: terrain+velocity+quadruped
  amp.key_bodies: default
  amp.conditioned: default
  amp.stretch_clips: default
  amp.mend_clips: terrain+velocity+quadruped
  amp.adapt_clips: default
  amp.hidden: default
  amp.spectral_norm: default
  amp.gradient_penalty: terrain+velocity+quadruped
  amp.weight_decay: default
  amp.output_penalty: default
  amp.learning_rate: default
  amp.updates: terrain+velocity+quadruped
  amp.batch_size: default
  amp.replay_size: default
  amp.replay_share: default
  amp.reward_coef: default
  amp.standardize_reward: terrain+velocity+quadruped
  amp.blend: default
  amp.task_weight: terrain+velocity+quadruped
  amp.style_scale: default
  amp.ramp_iterations: default
  policy.hidden: go2-stairs
  policy.critic_hidden: go2-stairs
  policy.activation: default
  policy.history: terrain+velocity+quadruped
  policy.observations: default
  policy.sees_ground: go2-stairs
  policy.clock: default
  policy.estimates_velocity: default
  policy.action_scale: scaled to the robot
  policy.fallen_action_scale: default
  policy.picks_a_side: default
  policy.action_limit: default
  policy.bound: default
  policy.clip_targets: default
  policy.averaging: default
  noise.kind: default
  noise.std: terrain+robust+velocity+quadruped
  noise.floor: terrain+velocity+quadruped
  noise.iterations: terrain+velocity+quadruped
  ppo.steps: terrain+velocity+quadruped
  ppo.epochs: default
  ppo.mini_batches: default
  ppo.learning_rate: default
  ppo.kl_target: terrain+velocity+quadruped
  ppo.gamma: terrain+velocity+quadruped
  ppo.gae_lambda: terrain+velocity+quadruped
  ppo.clip: default
  ppo.entropy: default
  ppo.value_loss: default
  ppo.max_grad_norm: default
  model.steps: default
  model.hidden: default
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
  model.annealing_iterations: default
  trust_region.enabled: default
  trust_region.direction: default
  trust_region.std: default
  trust_region.delta: default
  warm_start.steps: terrain+velocity+quadruped
  warm_start.weight: default
  warm_start.fade_iterations: terrain+velocity+quadruped
  eval.interval: terrain+velocity+quadruped
  eval.commands: default
  eval.episodes: default
  eval.course_speed: default
  eval.style_speed: default
  eval.max_jitter: robust
  eval.max_joint_error: default
  eval.min_lift: default
  eval.min_level: default
  eval.delay: robust
  eval.video: default
  eval.physics_dt: default
  until_passed.min_iterations: terrain+velocity+quadruped
  until_passed.max_iterations: terrain+velocity+quadruped
  stress.friction: default
  stress.payload: default
  stress.delay: default
  stress.push: default
  stress.terrain: default
  stress.actuators: default
  threads.physics: default
  threads.learner: default
  checkpoint.interval_seconds: default
  checkpoint.keep: default
  ranks.timeout_seconds: default
  wandb.project: default
  wandb.offline: default
