"""Gibbs priors: sampling them, and restoring or classifying an image under them."""
