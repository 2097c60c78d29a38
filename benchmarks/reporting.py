"""Measuring, and printing Markdown tables."""

import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

DATA = Path(sys.argv[sys.argv.index("--data") + 1]) if "--data" in sys.argv else None  # `run.py` describes it
PROGRAM = Path(sys.executable).with_name("napari-markov")


def timed(run):
    start = time.perf_counter()
    return run(), time.perf_counter() - start


def best(run, times=3):
    """The result and the seconds of the quickest of several runs."""
    return min((timed(run) for _ in range(times)), key=lambda outcome: outcome[1])


def quietly(command, **options):
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True, **options)


def peak_bytes(run):
    """Of arrays, including those that kernels make."""
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def contest(figures, winner, form=".2f"):
    """As cells, with the `min` or `max` in bold whoever has it. None leaves a cell empty."""
    best_cell = format(winner(figure for figure in figures if figure is not None), form)
    cells = ("" if figure is None else format(figure, form) for figure in figures)
    return [f"**{cell}**" if cell == best_cell else cell for cell in cells]


def row(*cells):
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else cell for cell in cells), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")


def shape_cell(shape):
    return " x ".join(map(str, shape))
