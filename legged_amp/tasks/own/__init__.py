"""A user's own task: its hooks, joined to the built-in task that it extends."""
