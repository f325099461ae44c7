"""One module per format of raw motion capture."""
