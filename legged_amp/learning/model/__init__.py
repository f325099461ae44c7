"""Learning through a world model: the policy follows the gradient of rollouts that the model imagines."""
