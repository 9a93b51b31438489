"""The default score: each family takes the simplest of several forms that fits it."""
