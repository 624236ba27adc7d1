"""Timing that all benchmarks share. Compare ratios within one run; seconds move between runs."""

import time
from collections.abc import Callable


def best_seconds(job: Callable[[], object], repeats: int = 5) -> float:
    """Return the shortest wall time of several calls, after one to warm up."""
    job()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)
