"""The default method in three dimensions."""
