"""Rollouts of any controller from rest, their measures and their plots."""
