"""Reference motion: clips, their files, their library, generated gaits and gait measures."""
