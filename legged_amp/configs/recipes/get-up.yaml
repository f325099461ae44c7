# Rising from any fall, and then following the command.
get_up: true
until_passed: {max_iterations: 8400}
physics: {contacts_per_env: 32}
policy: {action_limit: 9}
