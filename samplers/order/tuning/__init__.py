"""What the order sampler adapts between rounds."""
