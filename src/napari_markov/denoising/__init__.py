"""The denoising models: find the noise, make it unit and Gaussian, filter, and undo that."""
