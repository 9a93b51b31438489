"""Probabilities of the features of a graph."""
