"""What the readers return: a file's nodes and modes, still in its own units and axes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from virtual_rig.canister.exchange.units import Units
from virtual_rig.canister.modal import DampingLaw
from virtual_rig.errors import InputError


@dataclass(frozen=True)
class Nodes:
    numbers: np.ndarray
    coordinates: np.ndarray
    """(node, 3)."""

    def __post_init__(self) -> None:
        numbers, counts = np.unique(self.numbers, return_counts=True)
        if np.any(counts > 1):
            raise InputError(f"node {numbers[counts > 1][0]} is listed twice")
        if not np.isfinite(self.coordinates).all():
            raise InputError("a node's coordinate is not a finite number")


@dataclass(frozen=True)
class Modes:
    """Arrays over modes are shaped (mode,), and hold zero where the file states no value."""

    natural_hz: np.ndarray
    damping_ratio: np.ndarray
    modal_mass: np.ndarray
    """For a complex mode, its modal A over 2iω."""
    node_numbers: np.ndarray
    shapes: np.ndarray
    """(node, component, mode): x, y, z and any rotations, or the vertical alone."""
    damping_law: DampingLaw = "viscous"
    nodes: Nodes | None = None
    units: Units | None = None

    def __post_init__(self) -> None:
        for name in ("natural_hz", "damping_ratio", "modal_mass", "shapes"):
            values = getattr(self, name).reshape(-1, len(self.natural_hz))
            wrong = ~np.isfinite(values)
            if name != "shapes" and not np.iscomplexobj(values):
                wrong |= values < 0
            if wrong.any():
                mode = np.flatnonzero(wrong.any(axis=0))[0]
                raise InputError(
                    f"{name} of mode {mode + 1} is {values[wrong[:, mode], mode][0]:g}"
                )
        if np.max(self.damping_ratio) >= 1 or np.median(self.damping_ratio) > 0.2:
            raise InputError(
                f"its damping reaches {np.max(self.damping_ratio):g}, which looks like per cent; "
                "give ratios, such as 0.01"
            )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Put the file's name before whatever goes wrong with it."""
    try:
        if not path.stat().st_size:
            raise InputError("the file is empty")
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_lines(path: Path) -> list[str]:
    """Numbers and keywords are ASCII, so a comment in another encoding does no harm."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("this is not plain text; save it as text in UTF-8")
    return text.splitlines()
