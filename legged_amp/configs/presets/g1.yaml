# Unitree G1 on flat ground. Keys that are not given here have a biped's defaults.
robot: g1
motions: [accad, cmu_walk_jog]
commands: {forward: [-0.6, 2.2], sideways: [-0.4, 0.4]}
eval: {course_speed: 1.2}
