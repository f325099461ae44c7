# Performing clips.
task: track
learner: model
track: {start_from: auto}
retarget: {scale_time: false}  # a dance has music
env: {reference_state_init: 0.85}
reward: {smoothness_weight: 0.05, flight_weight: 0.5}
amp: {ramp_iterations: 0, task_weight: 0.3, hidden: [128, 128], standardize_reward: false, gradient_penalty: 2}
