"""Exact (Clopper-Pearson) one-sided bounds on a rate."""

import math

CONFIDENCE = 0.95


def lower_bound(count: int, trials: int) -> float:
    from scipy.special import betaincinv  # Slow to import, and `check` needs only trials_needed.

    return float(betaincinv(count, trials - count + 1, 1 - CONFIDENCE)) if count else 0.0


def upper_bound(count: int, trials: int) -> float:
    return 1 - lower_bound(trials - count, trials)


def trials_needed(rate: str, target: float) -> int:
    """Return the fewest trials that can meet a requirement, all of them being right."""
    right = 1 - target if rate == "false_calls" else target
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(right))
