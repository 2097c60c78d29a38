"""The demo with nothing compiled, as after an install, and then again."""

import os
import subprocess
import tempfile

from reporting import PROGRAM, best, heading, quietly, row

if __name__ == "__main__":
    heading("`napari-markov demo --output DIR`", "Seconds")
    with tempfile.TemporaryDirectory() as folder:
        options = {"env": os.environ | {"NUMBA_CACHE_DIR": folder}, "stderr": subprocess.DEVNULL}
        for name, times in (("First, with compilation", 1), ("Later", 3)):
            row(name, f"{best(lambda: quietly([PROGRAM, 'demo', '--output', folder], **options), times)[1]:.1f}")
