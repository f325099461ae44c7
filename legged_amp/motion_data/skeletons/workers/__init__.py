"""Native parsers, each run in a process of its own, since a damaged file can crash or hang them."""
