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
policy: {history: 4}
noise: {iterations: 2000, floor: 0.12}
reward: {smoothness_weight: 0.4}
eval: {interval: 500}
