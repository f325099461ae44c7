# Unitree Go2, for a real robot, with a height map: stairs and kerbs of up to 18 cm, boxes and slopes.
base: go2
robust: true
policy: {sees_ground: true, hidden: [256, 128], critic_hidden: [256, 128]}
terrain: {levels: 9, stairs_share: 6, slope_share: 0.5, slope: 2.5, rough_share: 0}
synthetic: {lift: 0.26}
commands: {forward: [0.0, 1.2]}
randomization: {payload: [-0.8, 3]}
