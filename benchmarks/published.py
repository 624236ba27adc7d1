"""The figures of docs/published.md: python benchmarks/published.py [PART ...].

The default part is ch4. Each of the others takes two to five minutes of one core.
Classifiers are scored as the dissertation scores them, by macro-F1 over single samples.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import yaml

from harness import load_scenario, run
from harness.detectors.classifier import PUBLISHED_BAND_HZ
from harness.detectors.differences import Samples, places_of
from harness.scenario import built_in_scenarios
from harness.training.choices import choose
from harness.training.classifiers import confusions, macro_f1
from harness.training.plate_data import plate_samples
from harness.training.preparation import prepare
from harness.workers import Workers
from virtual_rig import Damage
from virtual_rig.canister.damage import SEVERITIES
from virtual_rig.progress import no_progress

CLASSIFIERS = ("forest", "ann", "bayes", "knn", "cnn", "xgboost")
# The modes of figure 6-17, in cells that are not in training. The text does not give its own.
PLATE_TEST = [
    (),
    (Damage("FA20", "missing_casing"),),
    (Damage("FA57", "missing_grids"),),
    (Damage("FA11", "missing_rods"),),
    (Damage("FA37", "fractured_rods"),),
    (Damage("FA22", "fractured_rods", 2),),
    (Damage("FA43"),),
    (Damage("FA19"), Damage("FA20")),
    (Damage("FA55"), Damage("FA56"), Damage("FA57")),
    (Damage("FA17"), Damage("FA18"), Damage("FA26"), Damage("FA27")),
]


def changed(name, **changes):
    settings = yaml.safe_load(built_in_scenarios()[name].read_text()) | changes
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "changed.yaml"
        path.write_text(yaml.safe_dump(settings))
        return load_scenario(path)


def sensors_of(scenario, trial):
    """Return whether each sensor's quarter, and its cell, hold damage."""
    case = next(case for case in scenario.cases if case.name == trial.case)
    return places_of(trial.truth.cells, scenario.layout, np.array(case.setup.positions_m))


def span(values):
    return f"{min(values):.2f} to {max(values):.2f}" if len(values) else "-"


def show_levels(scenario):
    result = run(scenario, jobs=1)
    print(f"{scenario.name}, {scenario.settings.protocol}: {result.outcome}")
    for trial in result.trials:
        under = sensors_of(scenario, trial)[1] == 1
        for label, finding in trial.findings.items():
            scores = np.array(finding.details.get("mean_db", list(finding.sensor_scores.values())))
            print(
                f"  {trial.case:18} {label:10} under {span(scores[under]):16} "
                f"elsewhere {span(scores[~under]):16} damaged {finding.damaged} {finding.cells}"
            )


def show_classes(scenario):
    result = run(scenario, jobs=1)
    print(f"{scenario.name}, {scenario.settings.protocol}: {result.outcome}")
    for label, metrics in result.metrics.items():
        severity, place = np.zeros((4, 4)), np.zeros((2, 2))
        for trial in result.trials:
            if label not in trial.findings or trial.case == "more healthy":
                continue
            details = trial.findings[label].details
            if "votes" in details:
                severity[SEVERITIES.index(trial.truth.severity)] += np.sum(details["votes"], axis=0)
            if "place" in details:
                true = sensors_of(scenario, trial)[int(details["place"] == "cell")]
                yes = np.array(details["place_votes"])
                np.add.at(place, true, np.column_stack([np.sum(details["votes"], 1) - yes, yes]))
        scores = ", ".join(
            f"{macro_f1(counts):.3f}" for counts in (severity, place) if counts.any()
        )
        calls = {case: r.detection.count + r.false_calls.count for case, r in metrics.cases.items()}
        print(f"  {label:10} macro-F1 {scores:14} unanswered {metrics.unanswered} damaged {calls}")


def show_plate(scenario):
    setup, choices = scenario.cases[0].setup, choose((), scenario.detectors)
    parts = plate_samples(setup, PLATE_TEST, PUBLISHED_BAND_HZ, noisy=True, paired=True, seed=1)
    samples = Samples.join(list(parts))
    for label, detector in prepare(choices, setup, Workers(), no_progress).items():
        scores = [f"{macro_f1(counts):.3f}" for counts in confusions(detector, samples).values()]
        print(f"  {label} on {len(samples):,} noisy samples of the plate: {', '.join(scores)}")


def chapters_2_and_3():
    show_levels(load_scenario("published-ch2"))
    show_levels(load_scenario("published-ch3"))
    show_levels(changed("published-ch3", protocol="blind"))


def chapter_4():
    (damaged,) = yaml.safe_load(built_in_scenarios()["published-ch4"].read_text())["cases"]
    cases = [{"name": "healthy", "trials": 10}, damaged | {"trials": 10}]
    for protocol in ("published", "blind"):
        scenario = changed("published-ch4", protocol=protocol, cases=cases)
        trials = run(scenario, jobs=1).trials
        flagged = np.array([t.findings["arma"].details["p_values"] for t in trials]) < 0.05
        under = np.array([sensors_of(scenario, trial)[1] for trial in trials]) == 1
        print(
            f"published-ch4, {protocol}: flagged {flagged[under].sum()} of 40 sensors under the "
            f"damage, {flagged[10:][~under[10:]].sum()} of 30 elsewhere, and "
            f"{flagged[:10].sum()} of 70 on healthy canisters ({flagged[:10].any(1).sum()} of 10)"
        )


def chapter_6(name):
    show_classes(scenario := load_scenario(name))
    show_plate(scenario)


def blind(detectors, fidelity, healthy, each):
    def case(name, trials, **damage):
        return {"name": name, "trials": trials, "damage": [{"cell": "random"} | damage]}

    cases = [
        {"name": "healthy", "trials": each},
        {"name": "more healthy", "trials": healthy - each},
        case("missing casing", each // 3, mode="missing_casing"),
        case("missing grids", each // 3, mode="missing_grids"),
        case("three missing rods", each // 3, mode="missing_rods", count=3),
        case("one missing", each, mode="missing_assembly"),
        case("four missing", each, mode="missing_assembly", cell="random_block"),
    ]
    show_classes(
        changed(
            "published-ch5", protocol="blind", fidelity=fidelity, detectors=detectors, cases=cases
        )
    )


PARTS = {
    "ch2-3": chapters_2_and_3,
    "ch4": chapter_4,
    "ch5": lambda: show_classes(load_scenario("published-ch5")),
    "ch6": lambda: chapter_6("published-ch6"),
    "ch6-mixed": lambda: chapter_6("published-ch6-mixed"),
    "blind": lambda: blind(list(CLASSIFIERS), "spectra", 100, 24),
    "blind-arma": lambda: blind(["arma"], "samples", 30, 9),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or ["ch4"]:
        PARTS[part]()
