"""The order sampler's moves, one to a file."""
