# Smoother targets, and a gentler prior, for soft gains and real motors.
eval: {interval: 400}
reward: {smoothness_weight: 0.7, progress: false, tapping_weight: 0, yaw_rate_weight: 0.25}
amp: {standardize_reward: false, mend_clips: false, gradient_penalty: 2, updates: 2, task_weight: 0.65}
