"""The response of an imported model, from the modes of whichever condition is asked for."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from virtual_rig.canister.damage import Damage
from virtual_rig.canister.files import load_record
from virtual_rig.canister.import_index import ImportedDrawings, condition_file
from virtual_rig.canister.modal import ModalData
from virtual_rig.canister.variation import Variation
from virtual_rig.errors import InputError


class ImportedCanister:
    """The counterpart of ``LoadedCanister``. Arguments are taken as already checked."""

    def __init__(self, drawings: ImportedDrawings) -> None:
        self._drawings = drawings

    def accelerance(
        self,
        damage: Sequence[Damage],
        points_m: np.ndarray,
        frequency_hz: np.ndarray,
        variation: Variation,
    ) -> np.ndarray:
        """Return (line, point) accelerance."""
        return self.modal_data(damage).accelerance(points_m, frequency_hz, variation).T

    def each_cell(
        self,
        cases: Sequence[Sequence[Damage]],
        points_m: np.ndarray,
        frequency_hz: np.ndarray,
        variation: Variation,
    ) -> np.ndarray:
        """Return (line, case, point) accelerance."""
        responses = [self.accelerance(case, points_m, frequency_hz, variation) for case in cases]
        return np.stack(responses, axis=1)

    def modal_data(self, damage: Sequence[Damage]) -> ModalData:
        drawings = self._drawings
        number = drawings.conditions.index(tuple(damage))
        path = condition_file(drawings.folder, number)
        return _load(path, drawings.index.conditions[number].sha256)


def sha256_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@lru_cache(maxsize=12)
def _load(path: Path, sha256: str) -> ModalData:
    remedy = "make the folder again with `canister-hil model import`"
    data = load_record(path, ModalData, remedy)
    if sha256_of(path) != sha256:
        raise InputError(f"{path}: it has changed since it was imported; {remedy}")
    return data
