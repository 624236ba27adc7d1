from dataclasses import replace

import numpy as np
import pytest

from harness.formats import open_recordings
from harness.formats.recording import Hints


@pytest.fixture(scope="session")
def read_all():
    """Return a file's recordings, with their values in memory."""

    def load(path, **hints):
        with open_recordings(path, Hints(**hints)) as recordings:
            for recording in recordings:
                recording.channels = [replace(c, values=c.values[:]) for c in recording.channels]
        return recordings

    return load


@pytest.fixture(scope="session")
def read(read_all):
    """Return a file's only recording."""

    def load(path, **hints):
        (recording,) = read_all(path, **hints)
        return recording

    return load


@pytest.fixture
def saved(tmp_path):
    """Write a text file exactly as given."""

    def save(text, name="table.csv", encoding="utf-8"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return save


class Structure:
    """Two sensors, each on one resonance, whose FRFs are known in closed form."""

    natural_hz = (300.0, 520.0)

    def frf(self, frequency_hz):
        ratio = np.asarray(frequency_hz) / np.array(self.natural_hz)[:, None]
        return 0.1 - ratio**2 / (1 - ratio**2 + 0.1j * ratio)

    def respond(self, force, rate_hz):
        h = self.frf(np.fft.rfftfreq(len(force), 1 / rate_hz))
        return np.fft.irfft(h * np.fft.rfft(force), len(force))

    def record(self, seed, rate_hz=2560, seconds=4.0):
        """Return force in N and responses in m/s², as (channel, sample)."""
        rng = np.random.default_rng(seed)
        force = 10 * rng.standard_normal(round(rate_hz * seconds))
        responses = self.respond(force, rate_hz)
        return np.vstack([force, responses + 0.02 * rng.standard_normal(responses.shape)])


@pytest.fixture(scope="session")
def structure():
    return Structure()
