"""Graphs and knowledge as files."""
