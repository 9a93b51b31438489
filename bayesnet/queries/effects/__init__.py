"""Causal effects, averaged over graphs, parameters and imputations."""
