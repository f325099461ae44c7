# Unitree Go2, blind, on slopes, stairs and bumps.
base: go2
until_passed: {min_iterations: 2000, max_iterations: 5000}  # the exam is on the flat, and the stairs take longer
terrain: {levels: 5}
synthetic: {lift: 0.42}  # high enough to clear a step that it cannot see
commands: {forward: [0.0, 1.2]}
physics: {all_colliders: false}
amp:
  features: [height, joint_pos, feet, clearance]  # without gravity, so that the body may pitch with the ground
  task_weight: 0.75
  # The clips know no stairs, so the prior is gentler than by default.
  standardize_reward: false
  mend_clips: false
  gradient_penalty: 2
  updates: 2
policy: {history: 4}
noise: {iterations: 2000, floor: 0.12}
reward: {smoothness_weight: 0.4, yaw_rate_weight: 0.25, progress: false, tapping_weight: 0}
eval: {interval: 500}
