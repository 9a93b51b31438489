"""Tempered order MCMC with birth times, as in docs/internals/sampler.md."""
