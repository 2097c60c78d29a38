"""Progress, one line for each input, and one sentence for each failure."""

import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from tqdm import tqdm

from napari_markov.api.saving import Progress
from napari_markov.files.scan import FileError


def run_each(run: Callable[[int, Progress], str], sources: Sequence[Path], targets: Sequence[Path]) -> int:
    """`run` takes an input's number and returns a summary. Returns the number of inputs that failed."""
    failures = 0
    with tqdm(
        total=len(sources), disable=None, leave=False, bar_format="{percentage:3.0f}% |{bar}| {remaining}"
    ) as bar:

        def show(finished: int, fraction: float) -> None:
            bar.update(finished + fraction - bar.n)

        for number, (source, target) in enumerate(zip(sources, targets, strict=True)):
            started = time.perf_counter()
            try:
                summary = run(number, partial(show, number))
                bar.write(f"{source} -> {target} in {time.perf_counter() - started:.1f} s. {summary}")
            except Exception as error:  # whatever is wrong with one input, the rest go on
                failures += 1
                cause = str(error) or type(error).__name__
                named = cause.startswith(str(source)) or (isinstance(error, FileError) and len(sources) == 1)
                bar.write(f"Error: {cause}" if named else f"Error: {source}: {cause}", sys.stderr)
    return failures
