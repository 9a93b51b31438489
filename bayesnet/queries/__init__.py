"""Questions that need a network's parameters as well as its graph."""
