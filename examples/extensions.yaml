base: go2
reward: {terms: {smoothness: 2.0}}
policy: {observations: [turning_error]}
commands: {source: like_a_car, forward: [0.2, 1.2], sideways: [0, 0]}
