# For a real robot. The payload, the centre of mass and the feet's twist friction are scaled to the robot.
robust: true
until_passed: {min_iterations: 1600, max_iterations: 8400}  # the exam has no pushes or slippery floors
eval: {max_jitter: 0.02, delay: 0.01}
physics: {all_colliders: true}
actuators: {realistic: true, deployed_gains: true}
randomization:
  friction: [0.25, 1.25]
  stiffness: [0.85, 1.15]
  damping: [0.7, 1.3]
  strength: [0.85, 1.1]
  joint_offset: 0.02
  delay: [0, 0.03]
  sensor_noise: 1
  push: 1.6
  map_noise: 0.012
  map_delay: 0.08
  map_shift: 0.025
  map_holes: 0.4
  map_lost_share: 0.06
policy: {history: 4}
