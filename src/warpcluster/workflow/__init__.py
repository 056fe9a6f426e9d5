"""From data to a result."""
