"""Shared timing for the benchmarks: each compares with its peer in the same run."""

import time
import tracemalloc
from itertools import chain


def best_seconds(work, repeats=5):
    """The least CPU time of several calls, after one that warms caches and compiles."""
    work()
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def peak_megabytes(work):
    """The peak of what Python, NumPy and Numba allocate during one call."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def print_table(headings, rows):
    """Print rows as a Markdown table, ready for the docs."""
    for line in chain([headings, ["---"] * len(headings)], rows):
        cells = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in line]
        print("| " + " | ".join(cells) + " |", flush=True)
