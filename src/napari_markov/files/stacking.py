"""Several scans as one stack."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_markov.files.matching import check_same_grid
from napari_markov.files.scan import FileError, Scan


def stack_scans(paths: Sequence[Path], scans: Sequence[Scan]) -> Scan:
    """On a new first axis, with the first one's geometry and the tags that they share."""
    first, *others = scans
    for path, scan in zip(paths[1:], others, strict=True):
        check_same_grid(path, scan, paths[0], first)
        if scan.data.shape != first.data.shape:
            raise FileError(path, f"has shape {scan.data.shape}, and cannot be stacked with {first.data.shape}")
    header = first.header
    times = {scan.header.echo_times for scan in scans}
    echo_times = tuple(time for scan in scans for time in scan.header.echo_times)
    header = replace(
        header,
        role=header.role if header.role != "magnitude and coherence" else "image",
        axes=header.axes and tuple(axis + 1 for axis in header.axes),
        tags={key: value for key, value in header.tags.items() if all(s.header.tags.get(key) == value for s in others)},
        echo_times=header.echo_times if len(times) == 1 else echo_times,
        sources=tuple(source for scan in scans for source in scan.header.sources),
    )
    alike = len({tuple(level.shape for level in scan.levels) for scan in scans}) == 1
    levels = map(np.stack, zip(*(scan.levels for scan in scans), strict=True)) if alike else ()
    return Scan(np.stack([scan.data for scan in scans]), f"{first.name} (stack)", header, tuple(levels))
