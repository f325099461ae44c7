"""One module per motion file format."""
