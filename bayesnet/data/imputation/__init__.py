"""Completing a table that has missing values."""
