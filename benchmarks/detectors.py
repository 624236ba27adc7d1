"""Speed of the detectors, and their results on measured beams: detectors.py [PART ...].

The beam parts read the zipped FRFs of de Sousa and Machado (2024), doi:10.5281/zenodo.8081690,
from the folder ``beam`` under CANISTER_HIL_PUBLIC_DATA.
"""

import os
import re
import sys
import tempfile
import time
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
from timing import best_seconds

from harness import fit_arma, load_scenario
from harness.detectors import create_built_in
from harness.detectors.classifier import PUBLISHED_BAND_HZ
from harness.detectors.differences import Samples
from harness.ingest import read_groups
from harness.training.examples import TrainingExamples, measure_healthy, simulate_example
from harness.training.for_files import FileDetectors
from harness.training.plate_data import plate_samples, training_cases
from harness.training.to_keep import Request
from virtual_rig.progress import no_progress

CLASSIFIERS = ("forest", "ann", "bayes", "knn", "cnn", "xgboost")
BEAMS = {"healthy": "none", "damage_2.96": "slight", "damage_5.92": "moderate"}
BEAMS["damage_8.87"] = "severe"


def arma_speed():
    from statsmodels.tsa.arima.estimators.hannan_rissanen import hannan_rissanen

    setup = load_scenario("published-ch4").cases[0].setup
    baseline, inspection, _ = measure_healthy(setup, seed=1)
    y = baseline.measurements[0].responses[0, 30_720:51_200].astype(float)
    peer = partial(hannan_rissanen, y, 100, 30, unbiased=False, initial_ar_order=300)
    theirs, ours = best_seconds(peer, 2), best_seconds(lambda: fit_arma(y, 100, 30), 20)
    apart = np.abs(peer()[0].ar_params - fit_arma(y, 100, 30).ar).max()
    print(f"ARMA(100, 30) of {len(y):,} samples: {1e3 * ours:.1f} ms, {theirs / ours:.0f} times")
    print(f"  as fast as statsmodels, with coefficients within {apart:.0e}")
    detector = create_built_in("arma", {"test": "published"})
    seconds = best_seconds(lambda: detector.assess(baseline, inspection), 1)
    print(f"Chapter 4's 420 fits: {seconds:.2f} s")


def classifier_speed():
    setup = load_scenario("published-ch6").cases[0].setup
    cases, start = training_cases(setup, 0), time.perf_counter()
    cases += cases[10:]
    parts = plate_samples(setup, cases, PUBLISHED_BAND_HZ, noisy=True, paired=True, seed=0)
    samples = Samples.join(list(parts))
    print(f"{len(samples):,} noisy samples: {time.perf_counter() - start:.1f} s")
    examples = TrainingExamples(setup, 24)[:]
    baseline, inspection, _ = examples[3]
    # Time does not depend on how well the networks have learned. XGBoost keeps all 800 rounds.
    options = {"ann": {"epochs": 1}, "cnn": {"epochs": 1}, "xgboost": {"patience": None}}
    for name in CLASSIFIERS:
        detector = create_built_in(name, {"threshold": 0, **options.get(name, {})})
        detector.fit(examples)
        seconds = best_seconds(partial(detector.assess, baseline, inspection))
        print(f"{name} judges 14 sensors x 10 repeats in {1e3 * seconds:.0f} ms")


def unzip_beams(folder):
    source = Path(os.environ["CANISTER_HIL_PUBLIC_DATA"]) / "beam"
    for state in BEAMS:
        with zipfile.ZipFile(source / f"Beam_{state}.zip") as archive:
            archive.extractall(folder)
    return {state: sorted((folder / f"Beam_{state}").glob("*.txt")) for state in BEAMS}


def beam_classes(names=("cnn", "xgboost", "knn", "forest")):
    with tempfile.TemporaryDirectory() as name:
        table, rows = Path(name) / "labels.csv", ["file,severity,canister"]
        for state, paths in unzip_beams(table.parent).items():
            rows += [f"{p},{BEAMS[state]},{re.search(r'[0-9]+', p.name)[0]}" for p in paths]
        table.write_text("\n".join(rows))
        for detector in names:
            trained = Request(detector).train([str(table)])
            called = trained.facts["held_out_called_damaged"]
            print(f"{detector:8} macro-F1 {trained.scores['severity']:.3f}, damaged: {called}")


def rmse_from(baseline, repeats):
    preparer = FileDetectors((), None, None, no_progress)
    return preparer.on_baseline(create_built_in("rmse", {}), baseline, repeats)


def beam_thresholds(splits=10):
    with tempfile.TemporaryDirectory() as name:
        files = unzip_beams(Path(name))
        beams = [read_groups(paths)[0].survey() for paths in files.values()]
    rng = np.random.default_rng(1)
    for size in (2, 3, 5, 10, 20):
        calls = []
        for _ in range(splits):
            order = rng.permutation(beams[0].repeats)
            baseline = beams[0].select(order[:size])
            rmse = rmse_from(baseline, 1)
            calls += [
                [rmse.assess(baseline, beam.select([n])).damaged for beam in beams]
                for n in order[size:]
            ]
        rates = ", ".join(f"{rate:.1%}" for rate in np.mean(calls, axis=0))
        print(f"rmse from {size} healthy beams calls damage in {rates} of {list(BEAMS)}")


def canister_thresholds(canisters=100):
    setup, calls = load_scenario("one-missing").cases[0].setup, 0
    for seed in range(canisters):
        baseline, inspection, _ = simulate_example(setup, seed)
        calls += rmse_from(baseline, inspection.repeats).assess(baseline, inspection).damaged
    print(f"rmse from a blind canister's own baseline: {calls} false calls in {canisters}")


PARTS = {
    "arma": arma_speed,
    "classifiers": classifier_speed,
    "beam-classes": beam_classes,
    "beam-thresholds": beam_thresholds,
    "canister-thresholds": canister_thresholds,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or ["arma", "classifiers"]:
        PARTS[part]()
