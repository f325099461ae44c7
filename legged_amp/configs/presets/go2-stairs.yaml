# Unitree Go2, with a height map, on stairs of up to 18 cm, kerbs, boxes, gaps and slopes.
base: go2
policy: {sees_ground: true, hidden: [256, 128], critic_hidden: [256, 128]}
terrain: {levels: 9, stairs_share: 6, gaps_share: 2, slope_share: 0.6, slope: 2.5, rough_share: 0}
synthetic: {lift: 0.26}
commands: {forward: [0.0, 1.2]}
