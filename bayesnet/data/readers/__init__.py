"""Tables and covariances, read from files."""
