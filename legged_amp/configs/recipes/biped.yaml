# Any robot on two feet. It has many joints and few contacts.
physics: {solver: pgs, dt: 0.01}
policy: {hidden: [192, 128], critic_hidden: [192, 128], estimates_velocity: true}
ppo: {steps: 12, gae_lambda: 0.9, kl_target: 0.04}
