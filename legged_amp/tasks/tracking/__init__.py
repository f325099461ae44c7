"""Perform one clip: from rest into it, through it, and back to standing."""
