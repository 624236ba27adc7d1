"""What a scenario will do, without doing it."""

from collections.abc import Iterator
from typing import Any

from harness.scenario.cases import Case
from harness.scenario.loading import Scenario
from harness.scoring.confidence import trials_needed


def preview(scenario: Scenario) -> dict[str, Any]:
    settings, setup = scenario.settings, scenario.cases[0].setup
    return {
        "scenario": scenario.name,
        "protocol": settings.protocol,
        "fidelity": settings.fidelity,
        "model": setup.model or "mock-up",
        "measurement": settings.measurement.model_dump(),
        "band_hz": setup.band_hz,
        "detectors": [entry.label for entry in scenario.detectors],
        "rig_checks": settings.rig_checks,
        "require": settings.require.targets if settings.require else {},
        "trials": scenario.trial_count,
        "sensors": [
            {"name": name, "cell": scenario.layout.cell_at(x, y), "x_mm": 1e3 * x, "y_mm": 1e3 * y}
            for name, (x, y) in zip(setup.sensors, setup.positions_m, strict=True)
        ],
        "cases": [_preview_case(case) for case in scenario.cases],
        "warnings": list(too_few_trials(scenario)),
    }


def too_few_trials(scenario: Scenario) -> Iterator[str]:
    require = scenario.settings.require
    for rate, target in require.targets.items() if require else ():
        if (planned := scenario.trials_behind(rate)) < (needed := trials_needed(rate, target)):
            kind = "healthy" if rate == "false_calls" else "damaged"
            yield (
                f"too few trials: {rate} of {target:g} can never be met with {planned}; "
                f"it takes at least {needed} {kind} trials, even if all are right"
            )


def _preview_case(case: Case) -> dict[str, Any]:
    return {
        "name": case.name,
        "trials": case.trials,
        "damage": [
            f"{entry.mode}{f' x {entry.count}' * (entry.count > 1)} in {' '.join(entry.cell)}"
            for entry in case.damage
        ],
        "faults": [f"{f.kind} on {f.channel or 'the rig'} in the {f.during}" for f in case.faults],
        "expect": "invalid" if case.expects_invalid else "verdict",
    }
