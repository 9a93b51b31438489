"""Rows that are not independent: their worth, their order in time, and their groups."""
