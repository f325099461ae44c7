"""Video, the live viewer and the report."""
