"""Plumbing that every layer may use: option checks, safe files, the clock and threads."""
