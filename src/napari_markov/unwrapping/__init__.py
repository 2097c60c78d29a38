"""Phase unwrapping models: they build costs and call the solvers in `inference`."""
