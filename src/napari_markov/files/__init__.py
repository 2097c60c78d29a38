"""Formats and geometry. Each format goes through its own field's library, imported only when it is needed."""
