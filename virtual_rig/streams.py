"""Named random streams, so that a result depends on its seed and never on the order of work."""

import hashlib
import json

import numpy as np


def derive_seed(seed: int, *names: str | int) -> int:
    """Return a 63-bit seed that is independent for each path of names."""
    path = json.dumps([str(part) for part in (seed, *names)])
    return int.from_bytes(hashlib.sha256(path.encode()).digest()[:8], "big") >> 1


def stream(seed: int, *names: str | int) -> np.random.Generator:
    """Return the generator for one purpose, such as ``stream(seed, "drift", survey)``."""
    return np.random.Generator(np.random.SFC64(derive_seed(seed, *names)))
