"""Bfci and BfciScoreCheck, which search for one PAG."""
