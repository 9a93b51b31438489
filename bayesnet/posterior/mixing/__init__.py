"""How well chains have mixed, and when to stop them."""
