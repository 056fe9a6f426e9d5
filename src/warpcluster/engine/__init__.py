"""Runs a recurrence over many pairs of series. Knows no measure by name."""
