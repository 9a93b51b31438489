"""Whether the data contradict the model."""
