"""Completing a table that has missing values, under the score that will judge it."""
