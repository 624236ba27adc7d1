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
        spread = _spread_over_grid(model, len(frequency_hz), float(frequency_hz[-1]))
        draws = spread.shape[1] // len(model.frequency_hz)
        streams = [stream(self._seed, "scatter", survey, number) for number in measurements]
        scatter_db = np.concatenate([model.sample(sensors * draws, rng) for rng in streams])
        on_grid_db = scatter_db.reshape(-1, spread.shape[1]) @ spread.T
        log_gain = np.multiply(on_grid_db, self._scale * NEPERS_PER_DB, order="C")
        return minimum_phase(log_gain).reshape(len(streams), sensors, len(frequency_hz))


def minimum_phase(log_gain: np.ndarray) -> np.ndarray:
    """Return the causal response of least delay whose gain on an rfft grid is given in nepers."""
    lines = log_gain.shape[-1]
    cepstrum = scipy.fft.irfft(log_gain)
    cepstrum[..., lines - 1 :] = 0
    phase = 2 * scipy.fft.rfft(cepstrum, overwrite_x=True).imag
    gain = np.exp(log_gain)
    # Real sines and cosines are vectorised, and ten times faster than a complex exponential.
    response = np.empty(log_gain.shape, np.complex64)
    np.multiply(gain, np.cos(phase), out=response.real)
    np.multiply(gain, np.sin(phase), out=response.imag)
    return response


@lru_cache(maxsize=32)
def _spread_over_grid(model: NoiseModel, lines: int, top_hz: float) -> scipy.sparse.csr_array:
    """Return the matrix that takes draws laid end to end to an rfft grid.

    Beyond its own band the model is mirrored. Each image takes a draw of its own: with copies, a
    detector could cancel the scatter by subtracting one line from another.
    """
    own_hz = model.frequency_hz
    step_hz = top_hz / (lines - 1)
    # Lines finer than the grid are averaged, as an analyser would, and not picked at random.
    points = max(1, round(step_hz / np.median(np.diff(own_hz))))
    offsets = (np.arange(points) + 0.5) / points - 0.5
    at_hz = np.clip(step_hz * (np.arange(lines)[:, None] + offsets), 0, top_hz).ravel()

    low_hz, high_hz = own_hz[0] - 2 * (own_hz[1] - own_hz[0]), own_hz[-1] + step_hz / 2
    image, within = np.divmod((at_hz - low_hz) / (high_hz - low_hz), 1)
    mirrored_hz = low_hz + (high_hz - low_hz) * np.where(image % 2, 1 - within, within)
    position = np.interp(mirrored_hz, own_hz, np.arange(len(own_hz)))
    below = np.minimum(position.astype(int), len(own_hz) - 2)
    share = position - below

    images, draw = np.unique(image, return_inverse=True)
    rows = np.repeat(np.arange(lines), points)
    columns = draw * len(own_hz) + below
    weights = np.concatenate([1 - share, share]) / points
    return scipy.sparse.csr_array(
        (weights.astype(np.float32), (np.tile(rows, 2), np.concatenate([columns, columns + 1]))),
        shape=(lines, len(images) * len(own_hz)),
    )
