"""Scores of linear models with Gaussian noise."""
