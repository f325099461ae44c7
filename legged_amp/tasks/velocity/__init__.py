"""Follow a commanded forward speed, sideways speed and yaw rate, in the style of the clips."""
