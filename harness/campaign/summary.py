"""From finished trials to the result of a run."""

from collections.abc import Mapping, Sequence

from harness.bench.wiring import BenchFile
from harness.campaign.basis import basis_of
from harness.detection import Detector
from harness.result import Check, Metrics, Pod, Result, Sweep, TrialResult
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
    sweeps = _sweeps(scenario) if len(trials) == scenario.trial_count else ()
    for sweep in sweeps:
        if sweep.setting == "count":
            for rates in metrics.values():
                rates.pod[sweep.name] = _pod(sweep, rates)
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
        sweeps=sweeps,
        trials=trials,
    )


def _sweeps(scenario: Scenario) -> tuple[Sweep, ...]:
    sweeps: dict[str, Sweep] = {}
    for case in scenario.cases:
        if case.swept and not case.expects_invalid:
            name, setting, value = case.swept
            sweep = sweeps.setdefault(
                name, Sweep(name=name, setting=setting, damaged=bool(case.damage))
            )
            sweep.values.append(value)
            sweep.cases.append(case.name)
    return tuple(sweeps.values())


def _pod(sweep: Sweep, metrics: Metrics) -> Pod:
    from harness.scoring.pod import fit_pod  # SciPy's optimisers are slow to import.

    rates = [metrics.cases[case].detection for case in sweep.cases]
    return fit_pod(sweep.values, [rate.count for rate in rates], [rate.trials for rate in rates])
