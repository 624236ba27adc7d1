"""Checks on one time record, made in the same pass that estimates its FRF."""

from collections.abc import Iterable, Sequence

import numpy as np

from harness.measurement import FORCE_CHANNEL, Problem, Repeat
from harness.signal.frf import Estimator, Spectra, Taper


def examine(
    blocks: Iterable[np.ndarray],
    rate_hz: float,
    sensors: Sequence[str],
    *,
    window: int | None = None,
    estimator: Estimator = "H1",
    taper: Taper = "hann",
    steady: range | None = None,
) -> Repeat:
    """Reduce (channel, sample) blocks, force first, to an FRF and what is wrong with them.

    Every sample is checked; only those in ``steady`` go into the FRF.
    """
    spectra = Spectra(rate_hz, window, taper)
    channels = (FORCE_CHANNEL, *sensors)
    lowest, highest = np.full(len(channels), np.inf), np.full(len(channels), -np.inf)
    seen = 0
    for block in blocks:
        lowest, highest = np.minimum(lowest, block.min(1)), np.maximum(highest, block.max(1))
        used = block
        if steady is not None:
            used = block[:, max(steady.start - seen, 0) : max(steady.stop - seen, 0)]
        spectra.add(used[0], used[1:])
        seen += block.shape[1]
    problems = []
    for channel, low, high in zip(channels, lowest, highest, strict=True):
        if not np.isfinite([low, high]).all():
            problems.append(Problem("non_finite", channel, "it holds samples that are not numbers"))
        elif low == high:
            problems.append(Problem("unplugged", channel, "it never changes; check its cable"))
    return Repeat(tuple(sensors), spectra.frf(estimator), problems=tuple(problems))
