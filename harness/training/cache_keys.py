"""Names for cached training results that change whenever anything behind them does."""

import hashlib
from functools import cache
from pathlib import Path

import harness
import virtual_rig
from harness.setup import Setup
from virtual_rig.canister.damage import Damage
from virtual_rig.canister.drawings import load_drawings
from virtual_rig.noise.scatter import Scatter


def model_hashes(setup: Setup) -> dict[str, str]:
    """Return the fingerprints of the structure and of the noise, healthy and damaged."""
    scatter = Scatter(setup.protocol, 0, setup.noise)
    hashes = {"canister": load_drawings(setup.model).fingerprint}
    for name, damage in (("healthy noise", ()), ("damaged noise", (Damage("FA1"),))):
        if noise := scatter.model(damage):
            hashes[name] = noise.fingerprint
    return hashes


def cache_key(setup: Setup, *parts: object) -> str:
    described = repr((code_hash(), setup, model_hashes(setup), parts))
    return hashlib.sha256(described.encode()).hexdigest()[:32]


@cache
def code_hash() -> str:
    """A version number would miss the changes between two installs from git."""
    digest = hashlib.sha256()
    for package in (harness, virtual_rig):
        for path in sorted(Path(str(package.__file__)).parent.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()
