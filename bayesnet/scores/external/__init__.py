"""Scores that come from the user: Python functions and jkl files."""
