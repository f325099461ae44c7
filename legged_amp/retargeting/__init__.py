"""From the motion of a skeleton, or of another robot, to a clip with planted feet."""
