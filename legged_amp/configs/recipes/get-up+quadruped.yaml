until_passed: {min_iterations: 800}
eval: {interval: 200}
policy: {fallen_action_scale: 1.2, picks_a_side: true}
reward: {haste_weight: 4}
noise: {iterations: 1000}
ppo: {gamma: 0.98, steps: 8}
# Without these it gives up side steps and turns on the spot, and stands still at such commands.
commands: {limit_share: 0.3}
warm_start: {fade_iterations: 2000}
