"""The arguments that several commands share."""
