"""Kernels that fit one family in one form."""
