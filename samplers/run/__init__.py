"""The driver, which runs any method round by round."""
