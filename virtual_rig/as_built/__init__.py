"""The canister that stands on the virtual rig, which no detector may see."""

from virtual_rig.as_built.specimen import Specimen

__all__ = ["Specimen"]
