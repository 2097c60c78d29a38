"""Files that belong together."""

from collections.abc import Sequence
from pathlib import Path

from napari_markov.files.names import words
from napari_markov.files.scan import FileError, Scan, is_volume


def check_same_grid(path: Path, scan: Scan, source_path: Path, source: Scan) -> None:
    """A file with no geometry need only have the right shape, except beside a volume, whose voxel order it lacks."""
    grid, wanted = scan.header.grid, source.header.grid
    spatial = len(source.header.axes or source.data.shape[-2:])
    shape = source.data.shape
    shapes = {shape, shape[-spatial:]}
    if source.header.axes is None:  # a bare array may hold channels at either end
        shapes |= {shape[1:], shape[:-1]}
    difference = None
    if is_volume(grid) != is_volume(wanted):
        difference = "only one of them is NIfTI, so save both as that"
    elif scan.data.shape not in shapes:
        difference = f"their shapes are {scan.data.shape} and {source.data.shape}"
    elif grid is not None and wanted is not None:
        difference = wanted.difference(grid)
    if difference:
        raise FileError(path, f"is not on the grid of {source_path}: {difference}")


def partner_of(source: Path, candidates: Sequence[Path]) -> Path | None:
    """The one candidate whose telling words, those that not all candidates have, are all in the source's path."""
    names = [words(str(path.absolute())) for path in candidates]
    common, own = set.intersection(*map(set, names)), words(str(source.absolute()))
    telling = {
        path: [word for word in name if word not in common] for path, name in zip(candidates, names, strict=True)
    }
    # In the same order, so that sub-01_run-02 does not pair with sub-02_run-01.
    fitting = {path: len(name) for path, name in telling.items() if _in_order(name, own)}
    best = [path for path, count in fitting.items() if count == max(fitting.values())]
    return best[0] if len(best) == 1 else None


def _in_order(wanted: list[str], among: list[str]) -> bool:
    remaining = iter(among)
    return all(word in remaining for word in wanted)
