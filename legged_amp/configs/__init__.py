"""Typed settings and the presets. Imports no torch."""
