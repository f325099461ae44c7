"""Downloads of the catalogue, and the cache that keeps them."""
