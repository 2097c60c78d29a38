"""Timing, and printing Markdown tables."""

import time


def timed(run):
    start = time.perf_counter()
    return run(), time.perf_counter() - start


def best(run, times=3):
    """The result and the seconds of the quickest of several runs."""
    return min((timed(run) for _ in range(times)), key=lambda outcome: outcome[1])


def row(*cells):
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else cell for cell in cells), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")
