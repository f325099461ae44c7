# Performing a clip.
task: track
retarget: {scale_time: false}  # a dance has music
until_passed: {max_iterations: 1500}
env: {reference_state_init: 0.8}
reward: {smoothness_weight: 0.1}
amp: {ramp_iterations: 0, task_weight: 0.3, hidden: [128, 128], standardize_reward: false, gradient_penalty: 2}
ppo: {steps: 8, epochs: 5, kl_target: 0.04, gamma: 0.975, gae_lambda: 0.9}
noise: {std: 0.35, floor: 0.12, iterations: 400}
policy: {averaging: 0.9}
