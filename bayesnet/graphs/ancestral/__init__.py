"""Maximal ancestral graphs, and the PAGs that stand for their classes."""
