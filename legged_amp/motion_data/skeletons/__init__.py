"""The formats of raw motion capture."""
