"""The conditional Gaussian score, for measurements beside categories."""
