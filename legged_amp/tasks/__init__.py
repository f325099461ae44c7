"""What a policy is asked to do. ``protocol`` is all that the rest of the package knows of that."""
