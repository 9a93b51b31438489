"""Maps that make skewed columns more nearly Gaussian."""
