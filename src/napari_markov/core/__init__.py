"""What every layer stands on: compilation, the thread pool, tiles and input checks."""
