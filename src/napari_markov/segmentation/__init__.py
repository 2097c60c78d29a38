"""Labelling an image from painted strokes."""
