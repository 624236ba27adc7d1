"""From finished trials to the result of a run."""

from collections.abc import Mapping, Sequence

from harness.bench.wiring import BenchFile
from harness.campaign.basis import basis_of
from harness.detection import Detector
from harness.result import Check, Result, TrialResult
from harness.scenario import Scenario
from harness.scoring.metrics import measure_detector
from harness.scoring.outcomes import check_requirements, judge_run


def blind_spots(detectors: Mapping[str, Detector]) -> dict[str, str]:
    unknown = "What it misses has not been stated."
    return {label: str(getattr(d, "blind_spots", unknown)) for label, d in detectors.items()}


def summarise(
    scenario: Scenario,
    bench: BenchFile | None,
    seed: int,
    detectors: Mapping[str, Detector],
    trials: Sequence[TrialResult],
    checks: Sequence[Check],
) -> Result:
    trials = sorted(trials, key=lambda trial: trial.number)
    metrics = {label: measure_detector(trials, label, scenario.layout) for label in detectors}
    require = scenario.settings.require
    requirements = check_requirements(
        require.targets if require else {}, next(iter(metrics.values()))
    )
    outcome, summary = judge_run(trials, requirements, checks)
    return Result(
        name=scenario.name,
        outcome=outcome,
        summary=summary,
        seed=seed,
        basis=basis_of(scenario, bench),
        detectors=blind_spots(detectors),
        requirements=requirements,
        checks=tuple(checks),
        metrics=metrics,
        trials=trials,
    )
