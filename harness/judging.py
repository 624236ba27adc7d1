"""Ask detectors for their findings. Whatever one does wrong, it cannot pass for "no change"."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from traceback import walk_tb
from typing import Any

import numpy as np

from harness.detection import Detector, Finding, Survey
from virtual_rig.canister.damage import SEVERITIES


def judge(
    detectors: Mapping[str, Detector], baseline: Survey, inspection: Survey
) -> dict[str, Finding]:
    for survey in (baseline, inspection):
        survey.freeze()
    return {name: ask(detector, baseline, inspection) for name, detector in detectors.items()}


def ask(detector: Detector, baseline: Survey, inspection: Survey) -> Finding:
    """Return a finding of plain JSON values, or an inconclusive one that says what went wrong."""
    try:
        return _tidy(detector.assess(baseline, inspection), inspection)
    except Exception as error:
        return Finding.inconclusive(f"{type(error).__name__}: {error}{_place(error, detector)}")


def _place(error: Exception, detector: Detector) -> str:
    """Name the last line of a user's own module that ran."""
    module = type(detector).__module__
    places = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__") == module and not module.startswith("harness.")
    ]
    return places[-1] if places else ""


def _tidy(finding: Finding, inspection: Survey) -> Finding:
    if not isinstance(finding, Finding):
        raise TypeError(f"assess returned {type(finding).__name__}, not a Finding")
    if not isinstance(finding.damaged, bool | np.bool_ | None):
        raise TypeError(f"damaged is {finding.damaged!r}, not True, False or None")
    if not finding.is_finite:
        raise ValueError("a score is not a finite number")
    if finding.severity not in (None, *SEVERITIES):
        raise ValueError(f"severity is {finding.severity!r}, not one of {', '.join(SEVERITIES)}")
    cells = [finding.cells] if isinstance(finding.cells, str) else finding.cells
    if cells is not None and (layout := inspection.layout):
        cells = sorted({layout.find_cell(cell) for cell in cells}, key=layout.index)
    if finding.damaged is not None and not finding.damaged and cells is not None and len(cells):
        raise ValueError("it names damaged cells but says that there is no damage")
    return replace(
        finding,
        damaged=None if finding.damaged is None else bool(finding.damaged),
        score=None if finding.score is None else float(finding.score),
        threshold=None if finding.threshold is None else float(finding.threshold),
        cells=None if cells is None else tuple(map(str, cells)),
        quarters=None if finding.quarters is None else tuple(sorted(map(int, finding.quarters))),
        sensor_scores={str(name): float(score) for name, score in finding.sensor_scores.items()},
        note=str(finding.note),
        details=json.loads(json.dumps(dict(finding.details), default=_plain, allow_nan=False)),
    )


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
