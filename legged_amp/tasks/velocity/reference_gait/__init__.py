"""The velocity task for a biped that is shown its clips' gait, steered to the command, and follows it."""
