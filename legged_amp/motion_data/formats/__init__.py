"""The formats of clips that are already in a robot's joints."""
