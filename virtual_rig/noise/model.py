"""A trained model of repeat-to-repeat scatter, and its files. It runs without torch."""

import hashlib
import json
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from virtual_rig.errors import InputError
from virtual_rig.noise.generators import GENERATORS, Streams, Weights
from virtual_rig.whole_file import whole_file

FORMAT = 1
FILE_NAME = "noise.npz"
MAX_BYTES = 200_000_000
_HALF_PRECISION = ("shapes", "weight0", "weight1", "weight2")


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """Zero-mean scatter in dB on ``frequency_hz``. ``description`` says what it was trained on."""

    frequency_hz: np.ndarray
    description: str
    generator: str
    weights: Weights

    def sample(self, n: int, rng: np.random.Generator | int | None = None) -> np.ndarray:
        """Return ``n`` independent draws in dB, shaped (n, line)."""
        if n < 0:
            raise InputError(f"cannot make {n} draws; ask for 0 or more")
        if n == 0:
            return np.empty((0, len(self.frequency_hz)), np.float32)
        return self.sample_each(n, [np.random.default_rng(rng)])

    def sample_each(self, n: int, rngs: Streams) -> np.ndarray:
        """Return ``n`` draws from each stream in turn, faster than a call for each would."""
        return GENERATORS[self.generator](self.weights, n, rngs)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that decides the draws."""
        digest = hashlib.sha256(self.generator.encode() + self.frequency_hz.tobytes())
        for name in sorted(self.weights):
            digest.update(name.encode() + self.weights[name].tobytes())
        return digest.hexdigest()[:16]

    def save(self, folder: str | Path) -> Path:
        """Write the model into a folder that has none yet, and return its file."""
        path = Path(folder) / FILE_NAME
        header = {"format": FORMAT, "generator": self.generator, "description": self.description}
        arrays: dict[str, Any] = {**narrowed(self.weights), "frequency_hz": self.frequency_hz}
        arrays["header"] = np.array(json.dumps(header))
        if path.exists():
            raise InputError(f"{path} already exists; choose another folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as file:
            np.savez_compressed(file, **arrays)
        return path

    @classmethod
    def load(cls, folder: str | Path) -> "NoiseModel":
        """Read what ``canister-hil train noise`` wrote: its folder, or the file in it."""
        path = Path(folder) if Path(folder).is_file() else Path(folder) / FILE_NAME
        if not path.is_file():
            raise InputError(
                f"{folder} holds no noise model ({FILE_NAME}); make one with "
                "`canister-hil train noise`"
            )
        try:
            with np.errstate(all="ignore"):
                return cls._read(path)
        except InputError:
            raise
        except (
            *(ValueError, LookupError, TypeError, ArithmeticError, MemoryError, RuntimeError),
            *(OSError, EOFError, zipfile.BadZipFile, zlib.error),
        ) as error:
            raise InputError(f"{path} is damaged or is not a noise model: {error}") from None

    @classmethod
    def _read(cls, path: Path) -> "NoiseModel":
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to over {MAX_BYTES // 10**6} MB, the limit")
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
        header = json.loads(str(arrays.pop("header")))
        if header["format"] != FORMAT:
            raise InputError(
                f"{path} has format {header['format']!r} and this version reads format {FORMAT}; "
                "upgrade canister-hil or train the model again"
            )
        frequency_hz = arrays.pop("frequency_hz").astype(float)
        model = cls(frequency_hz, str(header["description"]), header["generator"], widened(arrays))
        if len(frequency_hz) < 2 or not np.all(np.diff(frequency_hz) > 0):
            raise ValueError("its frequencies do not ascend")
        if not 1 <= arrays.get("stride", 1) <= len(frequency_hz):
            raise ValueError("its stride is not within its lines")
        trial = model.sample(2, 0)
        if trial.shape != (2, *frequency_hz.shape) or not np.isfinite(trial + frequency_hz).all():
            raise ValueError("it does not give one finite value for each line")
        return model


def narrowed(weights: Weights) -> dict[str, np.ndarray]:
    """Return weights as they are stored: the large matrices at half precision."""
    return {
        name: np.asarray(values, np.float16 if name in _HALF_PRECISION else np.float32)
        for name, values in weights.items()
    }


def widened(weights: Weights) -> dict[str, np.ndarray]:
    """Return weights as they are run."""
    return {name: np.asarray(values, np.float32, order="C") for name, values in weights.items()}
