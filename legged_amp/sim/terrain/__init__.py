"""Uneven ground, as every engine and the environment see it."""
