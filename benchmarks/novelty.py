"""How well detectors trained on healthy data alone find damage, and how often they are wrong.

python benchmarks/novelty.py baseline [CANISTERS]   simulated, as analyze would judge them
python benchmarks/novelty.py beam FOLDER [SPLITS]   unzipped from doi:10.5281/zenodo.8081690
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from harness.detectors import create_built_in
from harness.ingest import read_groups
from harness.scenario_text import scenario_from
from harness.training.examples import simulate_example
from harness.training.for_files import FileDetectors
from virtual_rig import Damage
from virtual_rig.progress import no_progress
from virtual_rig.streams import derive_seed, stream

BEAM_STATES = ("healthy", "damage_2.96", "damage_5.92", "damage_8.87")
BEAM_SAMPLES = 40
BEAM_ROWS = (("rmse", 20), ("novelty", 10), ("novelty", 20), ("novelty", 30), ("vae", 20))
AVERAGED = 5


def as_analyze_prepares(name, baseline, repeats):
    preparer = FileDetectors([], None, None, no_progress)
    return preparer.on_baseline(create_built_in(name, {}), baseline, repeats)


def read_beams(folder):
    surveys = []
    for state in BEAM_STATES:
        (group,) = read_groups(Path(folder) / f"Beam_{state}")
        order = np.argsort([int(Path(name).stem.split("-")[1]) for name, _ in group.repeats])
        surveys.append(group.survey().select(order))
    return surveys


def beam(folder, splits=5):
    """Samples of one number are alike in every state, so a split goes by number."""
    states = read_beams(folder)
    print("detector, baselines, averaged: AUC by state; called damaged, healthy first")
    for name, size in BEAM_ROWS:
        for repeats in (1, AVERAGED):
            aucs, calls = [], []
            for split in range(int(splits)):
                before, after = np.split(stream(split, "beam").permutation(BEAM_SAMPLES), [size])
                baseline = states[0].select(before)
                detector = as_analyze_prepares(name, baseline, repeats)
                found = [
                    [
                        detector.assess(baseline, s.select(part))
                        for part in after.reshape(-1, repeats)
                    ]
                    for s in states
                ]
                healthy, *damaged = ([finding.score for finding in state] for state in found)
                labels = np.repeat([0, 1], len(healthy))
                aucs.append([roc_auc_score(labels, healthy + scores) for scores in damaged])
                calls.append([[finding.damaged for finding in state] for state in found])
            calls = np.hstack(calls)
            print(
                f"{name}, {size}, {repeats}: {np.mean(aucs, axis=0).round(3)}; "
                f"{calls.sum(axis=1)} of {calls.shape[1]}",
                flush=True,
            )


def baseline(canisters=30):
    """The blind protocol's drift, which a baseline's repeats do not show, must not be called."""
    scenario = scenario_from({"name": "a", "cases": [{"name": "a"}]}, Path(), name="defaults")
    setup, cells = scenario.cases[0].setup, list(scenario.layout.cells)
    for state in ("healthy", "one missing"):
        calls = dict.fromkeys((1, setup.measurement.repeats), 0)
        for number in range(int(canisters)):
            seed = derive_seed(number, "novelty benchmark", state)
            damage = () if state == "healthy" else (Damage(str(stream(seed).choice(cells))),)
            before, after, _ = simulate_example(setup, seed, damage)
            for repeats in calls:
                detector = as_analyze_prepares("novelty", before, repeats)
                calls[repeats] += detector.assess(before, after.select(range(repeats))).damaged
        print(f"{state}, called damaged of {canisters}, by repeats averaged: {calls}", flush=True)


if __name__ == "__main__":
    part, *arguments = sys.argv[1:] or ["baseline"]
    {"beam": beam, "baseline": baseline}[part](*arguments)
