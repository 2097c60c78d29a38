"""Print every figure of docs/benchmarks.md. It takes about 90 minutes on two cores, which should be idle.

Without a data folder, the rows on real scans are left out. In one, each of these is optional:

  phase/*/       NIfTI phase and magnitude of one scan or more, told apart by their names or sidecars
  scribbles/*/   images, strokes and truth, as scribbled.py describes
  sar/s1_grd/    Sen1Floods11 chips
"""

import argparse
import subprocess
import sys
from pathlib import Path

from napari_markov.demo import has_display

PARTS = (
    *("unwrap_accuracy", "unwrap_speed", "unwrap_mri", "frey_figure", "denoise", "segment_accuracy"),
    *("segment_speed", "gibbs", "timing", "start_up", "large"),
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"By default all: {', '.join(PARTS)}.")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="Real scans.")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    if arguments.data and not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder")
    failed = []
    for part in arguments.parts or PARTS:
        print(f"\n## {part}", flush=True)
        command = [sys.executable, Path(__file__).with_name(f"{part}.py")]
        command += ["--data", arguments.data] if arguments.data else []
        display = ["xvfb-run", "-a", "-s", "-screen 0 1600x1000x24"] * (part == "segment_speed" and not has_display())
        failed += [part] * bool(subprocess.run([*display, *command]).returncode)
    sys.exit(f"Failed: {', '.join(failed)}." if failed else 0)
