"""The centre of a group of series under a measure."""
