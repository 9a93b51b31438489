"""Scores of conditional probability tables."""
