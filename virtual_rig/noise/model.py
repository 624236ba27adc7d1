"""A model of repeat-to-repeat scatter in dB, which runs on NumPy alone."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import scipy.fft

from virtual_rig.errors import InputError


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """Zero-mean scatter on ``frequency_hz``. ``description`` says what it was trained on."""

    frequency_hz: np.ndarray
    description: str
    colour: np.ndarray

    @classmethod
    def load(cls, folder: str | Path) -> "NoiseModel":
        path = Path(folder) / "noise.npz"
        if not path.is_file():
            raise InputError(f"{folder} holds no noise model; make one with `train noise`")
        with np.load(path) as stored:
            return cls(stored["frequency_hz"], str(stored["description"]), stored["colour"])

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that decides the draws."""
        return hashlib.sha256(self.frequency_hz.tobytes() + self.colour.tobytes()).hexdigest()[:16]

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Return ``n`` independent draws in dB, shaped (n, line)."""
        white = rng.standard_normal((n, 2 * len(self.colour)), dtype=np.float32)
        coloured = scipy.fft.irfft(white.view(np.complex64) * self.colour, norm="ortho")
        return coloured[:, : len(self.frequency_hz)]
