"""Scenarios given in Python. They go through a file's text, so that a saved one runs the same."""

from collections.abc import Mapping
from dataclasses import asdict
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import BaseModel

from harness.scenario.loading import Scenario, read_scenario
from virtual_rig.canister.damage import Damage
from virtual_rig.yaml_file import YamlFile


def scenario_from(content: Mapping[str, Any], folder: Path, *, name: str) -> Scenario:
    """Check a scenario's keys. Sensors may be (x, y) in metres, and damage and faults objects."""
    text = yaml.safe_dump(
        _plain(content), sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    )
    return read_scenario(YamlFile.parse(text, name=name), folder)


def _plain(value: Any, key: str = "") -> Any:
    match value:
        case np.ndarray() | np.generic():
            return _plain(value.tolist(), key)
        case Damage():
            return {name: part for name, part in asdict(value).items() if part != 1}
        case BaseModel():
            return value.model_dump(mode="json", by_alias=True, exclude_unset=True)
        case Mapping():
            return {name: _plain(part, name) for name, part in value.items()}
        case list() | tuple():
            return [_sensor(part) if key == "sensors" else _plain(part) for part in value]
    return fspath(value) if isinstance(value, PathLike) else value


def _sensor(place: Any) -> Any:
    match place := _plain(place):
        case [x_m, y_m]:
            return {"x_mm": round(1e3 * x_m, 6), "y_mm": round(1e3 * y_m, 6)}
    return place
