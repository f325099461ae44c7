"""What Python users call. The package exports it."""
