"""The prior inside other people's rsl_rl environments. Importing it needs no engine."""
