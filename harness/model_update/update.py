"""From a healthy survey to a new model folder."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import yaml

from harness.detection import Survey
from harness.detectors.locator.reduction import Reducer, Spectrum, choose_lines
from harness.model_update.dimension import search_dimension
from harness.model_update.fitting import Estimate, Fit, fit_design, value_of, with_values
from harness.validity import check_survey
from virtual_rig.canister.design import Design
from virtual_rig.canister.drawings import MODEL_FILE, BuiltDrawings, Model, load_drawings
from virtual_rig.canister.model import Canister
from virtual_rig.canister.store import find_host, host_file_name
from virtual_rig.errors import InputError, RigError
from virtual_rig.progress import Progress, no_progress

Dimension = Literal[
    "basket.inner_wall_mm", "basket.outer_wall_mm", "shell.wall_mm", "shell.plate_mm"
]
RECORD_FILE = "update.json"


@dataclass(frozen=True, eq=False)
class Update:
    """``before`` and ``after`` are the two models' own (line, sensor) FRFs, with nothing tuned."""

    drawings: BuiltDrawings
    estimates: tuple[Estimate, ...]
    sensors: tuple[str, ...]
    measured: Spectrum
    before: np.ndarray
    after: np.ndarray

    def error_db(self, h: np.ndarray) -> float:
        return float(np.sqrt(np.mean((20 * np.log10(abs(h / self.measured.h))) ** 2)))

    def write(self, folder: Path) -> None:
        design = self.drawings.design
        content = design.model_dump(mode="json")
        (folder / MODEL_FILE).write_text(yaml.safe_dump(content, sort_keys=False), "utf-8")
        find_host(design, self.drawings.folders, no_progress).save(folder / host_file_name(design))
        record = {
            "format": 1,
            "estimates": [asdict(estimate) for estimate in self.estimates],
            "error_db": {"before": self.error_db(self.before), "after": self.error_db(self.after)},
        }
        (folder / RECORD_FILE).write_text(json.dumps(record, indent=1) + "\n", "utf-8")


def update_model(
    model: Model,
    healthy: Survey,
    dimension: Dimension | None = None,
    *,
    simulated: bool | None = None,
    progress: Progress = no_progress,
) -> Update:
    """Fit a model to a survey of the fully loaded, sound canister."""
    drawings = load_drawings(model)
    if not isinstance(drawings, BuiltDrawings):
        raise InputError(f"{model} is imported, so has nothing to fit; give a model file")
    if healthy.positions_m is None:
        raise InputError("the files do not say where the sensors are; give --bench or --position")
    positions_m = drawings.layout.positions_m(healthy.positions_m)
    healthy = healthy.within(0, drawings.max_frequency_hz)
    if problems := check_survey(healthy):
        raise RigError(f"the measurement is invalid: {'; '.join(map(str, problems))}")
    lines_hz = choose_lines(healthy.frequency_hz, drawings.max_frequency_hz)
    measured = Reducer(healthy, np.arange(len(positions_m))).at(lines_hz)

    def fit_to(design: Design) -> Fit:
        host = find_host(design, drawings.folders, progress)
        return fit_design(design, host, positions_m, measured)

    fit = (
        _with_dimension(drawings.design, dimension, fit_to)
        if dimension
        else fit_to(drawings.design)
    )
    if not fit.misfit.is_acceptable:
        raise RigError(
            f"even when fitted, {fit.misfit.describe(healthy.sensors)}, so no model was written. "
            "Check the sensors' positions and order and that the canister was full, or try "
            "--dimension"
        )
    basis = (
        f"{', '.join(estimate.key for estimate in fit.estimates)} fitted to one healthy "
        f"{'simulated ' if simulated else ''}survey of {len(positions_m)} sensors; its response to "
        "damage is not validated"
    )
    updated = replace(drawings, design=fit.design.model_copy(update={"basis": basis}))
    before, after = (
        Canister(d).accelerance((), positions_m, lines_hz).T for d in (drawings, updated)
    )
    return Update(updated, fit.estimates, healthy.sensors, measured, before, after)


def _with_dimension(design: Design, key: Dimension, fit_to: Callable[[Design], Fit]) -> Fit:
    fits: dict[float, Fit] = {}

    def misfit_at(value: float) -> float:
        fits[value] = fit_to(with_values(design, {key: value}))
        return math.exp(np.log(fits[value].misfit.by_line).mean())

    found = search_dimension(key, value_of(design, key), misfit_at)
    if not 0 < found.low < found.high < math.inf:
        raise RigError(
            f"the fit was still improving at {key} {found.value:.3g}, from {found.was:g}; "
            "the model is wrong in some other way, or needs a nearer value to start from"
        )
    fit = fits[min(fits, key=lambda value: abs(value - found.value))]
    return replace(fit, estimates=(found, *fit.estimates))
