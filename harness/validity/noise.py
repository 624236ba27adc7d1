"""What a record holds besides the answer to its force: hum, drift, rattle, or nothing but noise."""

from collections.abc import Sequence

import numpy as np

from harness.measurement import FORCE_CHANNEL, Frf, Problem
from harness.setup import PASSBAND
from harness.signal.frf import Spectra
from harness.validity.blame import problem
from harness.validity.outline import Outline

MAINS_HZ = (50, 60)
_HUM_RISE = {"force": 6.0, "response": 30.0}
"""Of a tone's power over the lines beside it. On the force it biases every FRF."""
_HUM_SHARE = 1e-4
_DRIFT_OF_RMS = {"force": 0.4, "response": 0.1, "unknown drive": 4.0}
_DRIFT_SPANS = 5
_FORCE_NOISE = 0.01
_SMOOTHED_LINES = 16
_COLOURED = 30.0


def hum(spectra: Spectra, frf: Frf, channels: Sequence[str]) -> list[Problem]:
    """A tone stands alone. A resonance has coherent flanks, across which the phase turns over."""
    power = np.vstack([spectra.gxx, spectra.gyy])
    rise = np.repeat(list(_HUM_RISE.values()), [1, len(channels) - 1])
    rise *= 1 + 4 / spectra.averages
    problems = []
    for mains_hz in MAINS_HZ:
        line = round(mains_hz / spectra.frequency_hz[1])
        if not 8 <= line < len(spectra.frequency_hz) - 6:
            continue
        flanks = np.s_[line - 5 : line - 2], np.s_[line + 3 : line + 6]
        beside = np.maximum(*(power[:, flank].mean(axis=1) for flank in flanks))
        tone = power[:, line] > np.maximum(rise * beside, _HUM_SHARE * power.sum(axis=1))
        if not tone.any():
            continue
        if spectra.taper == "hann" and frf.coherence is not None:
            below, above = (frf.h[:, flank].mean(axis=1) for flank in flanks)
            clean = np.minimum(*(frf.coherence[:, flank].mean(axis=1) for flank in flanks)) > 0.7
            by_chance = frf.coherence[:, line] < 0.1 + 3 / spectra.averages
            tone[1:] &= by_chance & ~(clean & ((below * above.conj()).real < 0))
        elif frf.coherence is not None:
            tone[1:] &= _hums_at_harmonic(power[1:], 3 * line) | (frf.coherence[:, line] < 0.9)
        if tone.all():
            return [problem("mains_hum", None, f"every channel carries a tone at {mains_hz} Hz")]
        seen = f"it carries a tone at {mains_hz} Hz"
        problems += [
            problem("mains_hum", channels[index], seen) for index in np.flatnonzero(tone).tolist()
        ]
    return problems


def _hums_at_harmonic(power: np.ndarray, line: int) -> np.ndarray:
    if line + 9 > power.shape[1]:
        return np.zeros(len(power), bool)
    beside = np.maximum(power[:, line - 8], power[:, line + 8])
    return power[:, line - 2 : line + 3].max(axis=1) > _HUM_RISE["response"] * beside


def drift(
    outline: Outline, spectra: Spectra, channels: Sequence[str], *, own_drive: bool
) -> list[Problem]:
    """A wandering offset leaks into the lowest lines, where a canister hardly responds."""
    if outline.means.shape[1] <= _DRIFT_SPANS:
        return []
    sums = outline.means.cumsum(axis=1, dtype=float)
    wander = np.ptp(sums[:, _DRIFT_SPANS:] - sums[:, :-_DRIFT_SPANS], axis=1) / _DRIFT_SPANS
    power = np.vstack([spectra.gxx, spectra.gyy])[:, 3:].sum(axis=1)
    ratio = wander / np.sqrt(power * spectra.frequency_hz[1])
    roles = ["force"] + ["response"] * (len(channels) - 1)
    limits = [_DRIFT_OF_RMS[role if own_drive else "unknown drive"] for role in roles]
    return [
        problem("bias_drift", channels[i], f"its offset wanders by {ratio[i]:.2g} times its rms")
        for i in np.flatnonzero(ratio > limits).tolist()
    ]


def rattle(spectra: Spectra) -> list[Problem]:
    """Our drives end below the converter's passband, so force above it did not come from them."""
    above = spectra.frequency_hz > 1.02 * PASSBAND * spectra.rate_hz
    share = np.median(spectra.gxx[above]) / np.quantile(spectra.gxx, 0.98)
    if share <= _FORCE_NOISE:
        return []
    seen = f"{share:.0%} of its power is noise, from a rattle or too low a drive"
    return [problem("rattling_stinger", FORCE_CHANNEL, seen)]


def only_noise(spectra: Spectra, frf: Frf, sensors: Sequence[str]) -> list[Problem]:
    """Find sensors that are coherent with the force at no frequency, beyond chance."""
    if frf.coherence is None or len(frf.frequency_hz) < 4 * _SMOOTHED_LINES:
        return []
    usable = frf.coherence[:, 2:][
        :, : (len(frf.frequency_hz) - 2) // _SMOOTHED_LINES * _SMOOTHED_LINES
    ]
    best = (
        np.nan_to_num(usable).reshape(len(sensors), -1, _SMOOTHED_LINES).mean(axis=-1).max(axis=1)
    )
    deaf = best < 0.1 + 1.6 / spectra.averages
    if deaf.all():
        # A structure that is being driven has a coloured response; an input's own noise is flat.
        if _is_coloured(spectra.gyy).any():
            return [problem("unplugged", FORCE_CHANNEL, "it holds only noise")]
        if len(sensors) > 1:
            return [problem("low_force", FORCE_CHANNEL, "no sensor responds to it")]
    seen = "it holds only noise"
    return [problem("unplugged", sensors[index], seen) for index in np.flatnonzero(deaf).tolist()]


def no_ringing(outline: Outline, spectra: Spectra, sensors: Sequence[str]) -> list[Problem]:
    """One hit has no coherence, but a response to it is neither steady nor white."""
    levels = outline.levels[1:]
    deaf = (levels.max(axis=1) < 2 * np.median(levels, axis=1)) & ~_is_coloured(spectra.gyy)
    seen = "it holds only noise"
    return [problem("unplugged", sensors[index], seen) for index in np.flatnonzero(deaf).tolist()]


def _is_coloured(power: np.ndarray) -> np.ndarray:
    passed = power[:, 5 : round(2 * PASSBAND * power.shape[1])]
    low, high = np.quantile(passed, [0.2, 0.98], axis=1)
    return high > _COLOURED * low
