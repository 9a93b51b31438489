"""The best-order score search."""
