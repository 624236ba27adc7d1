"""A prepared detector as a folder: ``detector.json`` and ``state.npz``. Neither can run code."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from harness.detection import Detector
from harness.detectors import create_built_in, find_built_in
from harness.detectors.learning import Learner
from virtual_rig.errors import InputError
from virtual_rig.whole_file import whole_file

CARD = "detector.json"
STATE = "state.npz"
FORMAT = 1
MAX_BYTES = 500_000_000


class Card(BaseModel):
    """``options`` include the threshold, which was set for inspections of ``repeats``.

    ``facts`` record the data, the band and the scores.
    """

    format: Literal[1]
    detector: str
    options: dict[str, Any]
    trained_on: str
    repeats: int | None = None
    notes: tuple[str, ...] = ()
    facts: dict[str, Any] = {}
    state_sha256: str


def is_trained_detector(folder: str | Path) -> bool:
    return (Path(folder) / CARD).is_file()


def save_detector(
    folder: Path,
    name: str,
    detector: Any,
    trained_on: str,
    facts: Mapping[str, Any] | None = None,
    repeats: int | None = None,
    notes: Sequence[str] = (),
) -> None:
    """The card goes last, so a folder that has one is complete."""
    packed = io.BytesIO()
    state: dict[str, Any] = detector.state if isinstance(detector, Learner) else {}
    np.savez_compressed(packed, **state)
    card = Card(
        format=1,
        detector=name,
        options={f.name: getattr(detector, f.name) for f in fields(detector) if f.init},
        trained_on=trained_on,
        repeats=repeats,
        notes=tuple(notes),
        facts=dict(facts or {}),
        state_sha256=hashlib.sha256(packed.getbuffer()).hexdigest(),
    )
    folder.mkdir(parents=True, exist_ok=True)
    text = card.model_dump_json(indent=1) + "\n"
    for file_name, content in ((STATE, packed.getvalue()), (CARD, text.encode())):
        with whole_file(folder / file_name) as file:
            file.write(content)


def read_card(folder: str | Path) -> Card:
    path = Path(folder) / CARD
    if not path.is_file():
        raise InputError(f"{folder} has no {CARD}; make one with canister-hil train detector")
    try:
        written = json.loads(_read(path))
        if isinstance(written, dict) and written.get("format", FORMAT) != FORMAT:
            raise InputError(
                f"it has format {written['format']!r}, and this version reads {FORMAT}"
            )
        card = Card.model_validate(written)
        return card.model_copy(update={"detector": find_built_in(card.detector)})
    except ValidationError as failure:
        first = failure.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None


def load_detector(folder: str | Path, options: Mapping[str, Any] | None = None) -> Detector:
    """Return a trained detector. ``options`` replace those that it was stored with."""
    card, path = read_card(folder), Path(folder) / STATE
    try:
        detector = create_built_in(card.detector, {**card.options, **(options or {})})
        packed = _read(path)
        if hashlib.sha256(packed).hexdigest() != card.state_sha256:
            raise InputError(f"{STATE} is damaged, or belongs to another {CARD}")
        with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
            if sum(member.file_size for member in arrays.zip.infolist()) > MAX_BYTES:
                raise InputError(f"{STATE} unpacks to more than {MAX_BYTES:,} bytes")
            if isinstance(detector, Learner):
                detector.state = dict(arrays)
    except (ValueError, OSError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder} is no usable trained detector: {error}") from None
    return detector


def _read(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is larger than the limit of {MAX_BYTES:,} bytes")
    return path.read_bytes()
