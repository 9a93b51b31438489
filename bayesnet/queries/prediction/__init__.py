"""What a posterior expects of new rows."""
