"""Exact sums and draws."""
