"""Series in: the collection type, input checks, files and scaling."""
