"""Engines that run in other processes, with their arrays in shared memory."""
