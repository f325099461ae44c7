"""From a bare URDF or MJCF to a spec: feet, standing pose, gains, colliders and mirror map."""
