"""``model export``: the modes of one condition, for other programs."""

from collections.abc import Sequence
from pathlib import Path

from virtual_rig.canister.damage import Damage
from virtual_rig.canister.drawings import Model, load_drawings
from virtual_rig.canister.exchange import arrays, uff
from virtual_rig.canister.exchange.conditions import MODAL_SUFFIXES
from virtual_rig.canister.import_index import describe
from virtual_rig.canister.modal import ModalData
from virtual_rig.canister.model import Canister
from virtual_rig.errors import InputError
from virtual_rig.progress import Progress, no_progress
from virtual_rig.whole_file import whole_file


def export_modes(
    model: Model, damage: Sequence[Damage], out: Path, progress: Progress = no_progress
) -> ModalData:
    """Write a new UFF, NPZ or MAT file, as its name says."""
    suffix = out.suffix.lower()
    if suffix not in MODAL_SUFFIXES:
        raise InputError(f"{out}: a file of modes ends in {', '.join(MODAL_SUFFIXES)}")
    if out.exists():
        raise InputError(f"{out} is there already; remove it or choose another --out")
    drawings = load_drawings(model)
    damage = drawings.check(damage)
    data = Canister(drawings, progress=progress).modal_data(damage)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(out) as file:
            if suffix in uff.SUFFIXES:
                uff.write_modes(
                    file, data, f"canister-hil {drawings.fingerprint}: {describe(damage)}"
                )
            else:
                arrays.write_modes(file, data, suffix)
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}") from None
    return data
