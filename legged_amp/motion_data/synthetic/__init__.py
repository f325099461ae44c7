"""Synthetic gaits for any quadruped or biped."""
