"""The figures of docs/locator.md.

python benchmarks/locator.py                        speed
python benchmarks/locator.py table RUN...           the table, over `canister-hil run` folders
python benchmarks/locator.py intervals              how often `model update` covers the truth
python benchmarks/locator.py models MODEL...        the locator with other models than the rig's
"""

import json
import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from timing import best_seconds

from harness.bench.steps import Loading
from harness.bench.virtual import build_rig, draw_survey
from harness.detectors.locator.calibration import Calibration
from harness.detectors.locator.detector import Locator
from harness.model_update.update import update_model
from harness.scoring.confidence import lower_bound, upper_bound
from harness.setup import Setup
from harness.training.examples import simulate_example
from harness.training.locator import train
from harness.training.trainers import Lesson
from harness.workers import Workers, local_cores
from virtual_rig.as_built import Specimen
from virtual_rig.canister.damage import Damage
from virtual_rig.canister.drawings import load_drawings
from virtual_rig.canister.layout import Layout
from virtual_rig.protocols import PROTOCOLS
from virtual_rig.streams import derive_seed, stream

CANISTERS = 100
BLIND = Setup(PROTOCOLS["blind"], tuple(map(tuple, Layout().positions_m("uniform-14").tolist())))
SEVERAL = ("two missing", "three missing", "four missing")
MODES = {
    "missing casing": "missing_casing",
    "three missing rods": "missing_rods",
    "one missing rod": "missing_rods",
    "one fractured rod": "fractured_rods",
    "missing grids": "missing_grids",
}


def prepared(setup, jobs=1):
    detector = Locator()
    train(detector, Lesson(setup, workers=Workers(jobs)))
    return detector


def speed():
    detector = prepared(BLIND)
    for count in (0, 1, 4):
        damage = tuple(Damage(cell) for cell in ("FA44", "FA7", "FA23", "FA61")[:count])
        pair = simulate_example(BLIND, 0, damage)[:2]
        seconds = best_seconds(lambda pair=pair: detector.assess(*pair))
        print(f"judging a survey with {count} missing: {seconds:.3f} s")
    start = time.perf_counter()
    prepared(replace(BLIND, positions_m=BLIND.positions_m[1:]), local_cores())
    print(f"preparing a new layout on {local_cores()} cores: {time.perf_counter() - start:.0f} s")


def rate(hits, bound=lower_bound):
    count, trials = int(sum(hits)), len(hits)
    return f"{100 * count / trials:.1f} ({100 * bound(count, trials):.1f})" if trials else "-"


def table(*folders):
    rows = defaultdict(list)
    for folder in folders:
        for trial in json.loads((Path(folder) / "result.json").read_text("utf-8"))["trials"]:
            rows["two to four missing" if trial["case"] in SEVERAL else trial["case"]].append(trial)
    print("| Case | Trials | Found | Exact cells | Wrong cell | In the set | Mode |")
    claims = []
    for case, trials in rows.items():
        found = [trial["findings"].get("locator", {}) for trial in trials]
        truths = [set(trial["truth"]["cells"]) for trial in trials]
        pairs = [(f, truth) for f, truth in zip(found, truths, strict=True) if f.get("damaged")]
        bound = upper_bound if case == "healthy" else lower_bound
        placed = [(f["details"], truth) for f, truth in pairs if "cell_set" in f["details"]]
        mode = MODES.get(case, "missing_assembly")
        columns = [
            rate([bool(f.get("damaged")) for f in found], bound),
            rate([set(f.get("cells") or ()) == t for f, t in zip(found, truths, strict=True)]),
            sum(not set(f["cells"] or ()) <= truth for f, truth in pairs),
            rate([truth <= set(details["cell_set"]) for details, truth in placed]),
            rate([_likeliest_mode(details) == mode for details, _ in placed]),
        ]
        print(f"| {case} | {len(trials)} | {' | '.join(map(str, columns))} |")
        unanswered = sum(f.get("damaged") is None for f in found)
        print(f"    unexplained {len(pairs) - len(placed)}, invalid or unanswered {unanswered}")
        for details, truth in placed if case != "healthy" else ():
            claims += [(p, cell in truth) for cell, p in details["cell_probabilities"].items()]
    stated, true = np.transpose(claims)
    for low, high in ((0.01, 0.1), (0.1, 0.4), (0.4, 0.7), (0.7, 0.9), (0.9, 0.99), (0.99, 1)):
        if (held := (low <= stated) & (stated < high)).any():
            print(f"stated {stated[held].mean():.3f}, true {true[held].mean():.3f} of {held.sum()}")
    found_by_each(rows)


def found_by_each(rows):
    """An invalid or unanswered trial counts as not found."""
    print(f"| Detector | {' | '.join(rows)} |")
    for label in dict.fromkeys(label for t in rows["healthy"] for label in t["findings"]):
        columns = [
            rate(
                [bool(trial["findings"].get(label, {}).get("damaged")) for trial in trials],
                upper_bound if case == "healthy" else lower_bound,
            )
            for case, trials in rows.items()
        ]
        print(f"| `{label}` | {' | '.join(columns)} |")


def _likeliest_mode(details):
    return next(iter(next(iter(details["mode_probabilities"].values()))))


def intervals():
    covered = []
    for number in range(CANISTERS):
        seed = derive_seed(0, "intervals", number)
        healthy = draw_survey(build_rig(BLIND, seed), BLIND, Loading((), 0, 20.0))
        truth = Specimen(BLIND.protocol, seed, "uniform-14").variation(0)
        known = truth.modulus, 0.01 * truth.damping, 1e9 * np.exp(np.log(truth.nose).mean())
        estimates = update_model(None, healthy).estimates
        covered.append([e.low < value < e.high for e, value in zip(estimates, known, strict=True)])
    for estimate, count in zip(estimates, np.sum(covered, axis=0), strict=True):
        width = 100 * (estimate.high / estimate.value - 1)
        print(f"{estimate.key}: ±{width:.1f} % holds the truth for {count} of {CANISTERS}")


def models(*names):
    """The rig is the mock-up, and the threshold is the shipped one."""
    shipped = prepared(BLIND)
    calibration, detectors = Calibration.from_state(shipped.state), {}
    for name in names:
        detectors[name] = Locator(shipped.threshold)
        fingerprint = load_drawings(name).fingerprint
        detectors[name].state = replace(calibration, model=name, fingerprint=fingerprint).to_state()
    findings = defaultdict(list)
    for number in range(CANISTERS):
        seed = derive_seed(0, "models", number)
        cell = f"FA{stream(seed, 'damage').integers(68) + 1}"
        pair = simulate_example(BLIND, seed, (Damage(cell),))[:2]
        for name, detector in detectors.items():
            findings[name].append((detector.assess(*pair), cell))
    for name, outcomes in findings.items():
        print(
            f"{name}: found {rate([bool(f.damaged) for f, _ in outcomes])}, "
            f"exact {rate([f.cells == (cell,) for f, cell in outcomes])}, "
            f"wrong cell {sum(f.cells not in (None, (cell,)) for f, cell in outcomes)}"
        )


if __name__ == "__main__":
    part, *arguments = sys.argv[1:] or ["speed"]
    {"speed": speed, "table": table, "intervals": intervals, "models": models}[part](*arguments)
