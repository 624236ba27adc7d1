"""Scatter as a causal filter, so that it is in the samples and every program meets it."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import scipy.fft
import scipy.sparse

from virtual_rig.canister.damage import Damage
from virtual_rig.noise.model import NoiseModel
from virtual_rig.noise.shipped import COMMON, published_name, shipped_model
from virtual_rig.protocols import Protocol
from virtual_rig.streams import stream

NEPERS_PER_DB = math.log(10) / 20
WINDOW_S = 2250 / 5120
MAX_BOOST = 2.0
TRIAL_DRAWS = 128


class Scatter:
    """The repeat-to-repeat scatter of one rig. A user's own ``noise`` replaces the protocol's."""

    def __init__(
        self, protocol: Protocol, seed: int, noise: str | Path | NoiseModel | None = None
    ) -> None:
        self._kind = protocol.scatter
        self._scale = protocol.scatter_scale
        self._seed = seed
        self._own = NoiseModel.load(noise) if isinstance(noise, str | Path) else noise

    def model(self, damage: Sequence[Damage] = ()) -> NoiseModel | None:
        """Return the model that acts on a canister with this damage, if any does."""
        if self._scale == 0 or (self._own is None and self._kind == "none"):
            return None
        if self._own is not None:
            return self._own
        return shipped_model(COMMON if self._kind == "common" else published_name(damage))

    @property
    def description(self) -> str:
        """What the scatter rests on, for a report."""
        model = self.model()
        if model is None:
            return "No repeat-to-repeat scatter."
        sentences = [model.description]
        if self._own is None and self._kind == "per_mode":
            sentences.append(
                "That is the healthy canister's model: each damage mode has its own, at its "
                "published level, so the scatter alone gives the damage away."
            )
        if self._scale != 1:
            sentences.append(f"Every draw is multiplied by {self._scale:g}.")
        return " ".join(sentences)

    def response(
        self,
        damage: Sequence[Damage],
        sensors: int,
        frequency_hz: np.ndarray,
        *,
        survey: int,
        measurement: int,
    ) -> np.ndarray | None:
        """Return one measurement's minimum-phase factor on an rfft grid, (sensor, frequency)."""
        factors = self.responses(
            damage, sensors, frequency_hz, survey=survey, measurements=[measurement]
        )
        return None if factors is None else factors[0]

    def responses(
        self,
        damage: Sequence[Damage],
        sensors: int,
        frequency_hz: np.ndarray,
        *,
        survey: int,
        measurements: Iterable[int],
    ) -> np.ndarray | None:
        """Return several measurements' factors, shaped (measurement, sensor, frequency)."""
        model = self.model(damage)
        if model is None:
            return None
        rate_hz, taps = 2 * float(frequency_hz[-1]), 2 * (len(frequency_hz) - 1)
        # Draws are laid on the analyser's lines whatever the grid, so all grids get one filter.
        window = min(taps, 2 * round(WINDOW_S * rate_hz / 2))
        spread = _spread_over_lines(model, window, rate_hz)
        draws = spread.shape[1] // len(model.frequency_hz)
        streams = [stream(self._seed, "scatter", survey, number) for number in measurements]
        scatter_db = model.sample_each(sensors * draws, streams)
        on_lines_db = scatter_db.reshape(-1, spread.shape[1]) @ spread.T
        cepstrum = scipy.fft.irfft(on_lines_db.astype(np.complex64, order="C"), overwrite_x=True)
        cepstrum = cepstrum[:, : window // 2 + 1] * _lifter(window, rate_hz, self._scale)
        factors = _exponential(scipy.fft.rfft(cepstrum, taps))
        return factors.reshape(len(streams), sensors, len(frequency_hz))


def _lifter(window: int, rate_hz: float, scale: float) -> np.ndarray:
    """Return the weights that turn a cepstrum in dB into a minimum-phase one in nepers.

    Scatter was learned from FRFs that an analyser had smoothed, and the rig's analyser will smooth
    it again, by the Hann window's autocorrelation. So fine detail is boosted by as much.
    """
    lag = np.arange(window // 2 + 1) / (WINDOW_S * rate_hz)
    turn = 2 * np.pi * lag
    smoothing = (1 - lag) * (2 + np.cos(turn)) / 3 + np.sin(turn) / (2 * np.pi)
    folding = np.full(len(lag), 2.0)
    folding[[0, -1]] = 1
    boost = np.minimum(1 / smoothing, MAX_BOOST)
    return (scale * NEPERS_PER_DB * folding * boost).astype(np.float32)


def _exponential(values: np.ndarray) -> np.ndarray:
    """Real exponentials, sines and cosines are vectorised, and far faster than a complex one."""
    gain, phase = np.exp(np.ascontiguousarray(values.real)), np.ascontiguousarray(values.imag)
    np.multiply(gain, np.cos(phase), out=values.real)
    np.multiply(gain, np.sin(phase), out=values.imag)
    return values


@lru_cache(maxsize=32)
def _spread_over_lines(model: NoiseModel, window: int, rate_hz: float) -> scipy.sparse.csr_array:
    """Return the matrix that takes draws laid end to end to a window's lines, at the same level.

    Beyond its own band the model is mirrored. Each image takes a draw of its own: with copies, a
    detector could cancel the scatter by subtracting one line from another.
    """
    own_hz, lines_hz = model.frequency_hz, np.fft.rfftfreq(window, 1 / rate_hz)
    low_hz, high_hz = own_hz[0] - 1.5 * lines_hz[1], own_hz[-1] + 0.5 * lines_hz[1]
    image, within = np.divmod((lines_hz - low_hz) / (high_hz - low_hz), 1)
    mirrored_hz = low_hz + (high_hz - low_hz) * np.where(image % 2, 1 - within, within)
    position = np.interp(mirrored_hz, own_hz, np.arange(len(own_hz)))
    neighbours = np.minimum(position.astype(int), len(own_hz) - 2) + np.array([[0], [1]])
    weights = 1 - np.abs(position - neighbours)

    # Interpolating between lines that are not alike would lower the level.
    trial = model.sample(TRIAL_DRAWS, 0)[:, neighbours].astype(float)
    wanted = np.sum(weights * np.mean(trial**2, axis=0), axis=0)
    found = np.mean(np.sum(weights * trial, axis=1) ** 2, axis=0)
    weights *= np.sqrt(wanted / np.maximum(found, np.finfo(float).tiny))

    images, draw = np.unique(image, return_inverse=True)
    places = np.tile(np.arange(len(lines_hz)), 2), (draw * len(own_hz) + neighbours).ravel()
    shape = len(lines_hz), len(images) * len(own_hz)
    return scipy.sparse.csr_array((weights.ravel().astype(np.float32), places), shape=shape)
