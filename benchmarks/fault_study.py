"""Whether instrument faults can change a verdict, and whether sound measurements are refused.

``python benchmarks/fault_study.py faults`` draws one fault for each trial. A trial that is not
refused is run again without its fault, and the verdicts are compared.
``python benchmarks/fault_study.py sound`` draws fault-free trials over protocols, sensors, drives
and damage; add ``--spectra`` for that fidelity.
"""

import argparse
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import partial

from harness.campaign.trial import SimulatedTrials
from harness.detection import Finding
from harness.scenario.cases import Case, Trial, blocks_of_four
from harness.scenario.schema import FaultEntry
from harness.setup import MeasurementSettings, Setup
from harness.training.choices import choose
from harness.training.preparation import prepare
from harness.workers import Workers
from virtual_rig.canister.damage import MODES, Damage
from virtual_rig.canister.layout import SENSOR_SETS, Layout
from virtual_rig.faults import CHASSIS_KINDS, FAULT_KINDS
from virtual_rig.progress import no_progress
from virtual_rig.protocols import PROTOCOLS
from virtual_rig.streams import derive_seed, stream

LAYOUT = Layout()
DRIVES = ("random", "burst_random", "multisine", "chirp")
SIZES = {
    "clipping": ("size", (0.5, 1, 1.5, 2)),
    "loose_mount": ("size", (0.005, 0.05, 0.5)),
    "mains_hum": ("size", (0.002, 0.02, 0.2, 2)),
    "dropout": ("duration_s", (0.03, 0.25, 1)),
    "gain": ("factor", (0.1, 0.5, 0.8, 0.9, 0.95, 1.05, 1.1, 1.25, 2)),
    "bias_drift": ("size", (0.02, 0.2, 2, 20)),
    "rattling_stinger": ("size", (0.05, 0.2, 0.7)),
}
LAST_ONSET_S = 0.5
"""Before a record's end. Its last 0.2 s are the drive's ramp."""


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def some_cells(rng, count):
    return [str(cell) for cell in rng.permutation(list(LAYOUT.cells))[:count]]


def draw_damage(rng, sensor_cells):
    def missing(cells):
        return tuple(Damage(cell, "missing_assembly") for cell in cells)

    mode = pick(rng, MODES)
    return pick(
        rng,
        [
            *[()] * 3,
            (Damage(some_cells(rng, 1)[0], mode),),
            (Damage(pick(rng, sensor_cells), mode),),
            missing(some_cells(rng, rng.integers(1, 4))),
            missing(pick(rng, blocks_of_four(LAYOUT))),
            missing(some_cells(rng, rng.integers(5, 69))),
        ],
    )


def draw_fault(rng, kind, setup):
    channels = ["force", *setup.sensors]
    channel = "force" if rng.random() < 0.2 else pick(rng, setup.sensors)
    onset_s = rng.uniform(0, setup.measurement.duration_s - LAST_ONSET_S)
    options = {"start_s": 0 if rng.random() < 0.4 else onset_s}
    if kind in SIZES:
        options[SIZES[kind][0]] = pick(rng, SIZES[kind][1])
    if kind in CHASSIS_KINDS or (kind in ("mains_hum", "dropout") and rng.random() < 0.2):
        channel, options["start_s"] = None, onset_s
    if kind == "dropout":
        options["start_s"] = max(onset_s, 0.2)
    elif kind == "rattling_stinger":
        channel = "force"
    elif kind == "loose_mount":
        channel, options["frequency_hz"] = pick(rng, setup.sensors), rng.uniform(600, 2300)
    elif kind == "mains_hum":
        options["frequency_hz"] = pick(rng, (50, 60))
    elif kind == "swapped":
        options["with"] = pick(rng, [other for other in channels if other != channel])
    during = pick(rng, ("baseline", "inspection"))
    return FaultEntry(kind=kind, channel=channel, during=during, **options)


def setup_of(protocol, cells, **measurement):
    positions_m = tuple(map(tuple, LAYOUT.positions_m(cells).tolist()))
    return Setup(PROTOCOLS[protocol], positions_m, MeasurementSettings(**measurement))


def run_trial(setup, detectors, seed, damage, faults=(), spectra=False):
    case = Case("study", 1, setup, setup, setup.temperature_c, faults=faults)
    trials = SimulatedTrials({setup: detectors}, LAYOUT, spectra, journal=None)
    return trials((Trial(1, case, 0, seed, damage), False))[0]


def verdict(finding):
    return finding.damaged, finding.severity, finding.cells


def fault_trial(options, setup, detectors, number):
    """Return the plan, the problems, and the detectors that changed their verdict or their call."""
    seed, kinds = derive_seed(options.seed, "fault study", number), options.kind or FAULT_KINDS
    rng = stream(seed, "plan")
    fault = draw_fault(rng, kinds[number % len(kinds)], setup)
    damage = draw_damage(rng, SENSOR_SETS["uniform-14"])
    result = run_trial(setup, detectors, seed, damage, (fault,))
    if result.problems:
        return number, fault, damage, [(p.kind, p.channel) for p in result.problems], [], []
    faulty, sound = result.findings, run_trial(setup, detectors, seed, damage).findings
    if not sound:  # Refused without its fault, it has no verdict to agree with.
        return number, fault, damage, [], list(faulty), list(faulty)
    changed = [name for name in faulty if verdict(faulty[name]) != verdict(sound[name])]
    flipped = [name for name in faulty if faulty[name].damaged != sound[name].damaged]
    return number, fault, damage, [], changed, flipped


def fault_study(options):
    cells = SENSOR_SETS["uniform-14"]
    setup = setup_of(options.protocol, cells, duration_s=options.duration, repeats=options.repeats)
    detectors = prepare(choose(options.detector), setup, Workers(), no_progress)
    setup = replace(
        setup, measurement=setup.measurement.model_copy(update={"drive": options.drive})
    )
    rows, safe, same_call = defaultdict(Counter), Counter(), Counter()
    work = partial(fault_trial, options, setup, detectors)
    trials = Workers(options.jobs).map(work, range(options.trials), options.trials)
    for number, fault, damage, found, changed, flipped in trials:
        row = rows[fault.kind, getattr(fault, SIZES[fault.kind][0]) if fault.kind in SIZES else 0]
        right = bool(found) and {channel for _, channel in found} <= {fault.channel, fault.with_}
        by_kind = right and all(kind == fault.kind for kind, _ in found)
        row.update(
            ["trials", *["invalid"] * bool(found), *["channel"] * right, *["kind"] * by_kind]
        )
        row.update(changed)
        safe.update(name for name in detectors if name not in changed)
        same_call.update(name for name in detectors if name not in flipped)
        if changed or (options.verbose and not by_kind):
            told = fault.model_dump(exclude_none=True)
            print(f"{number}: {len(damage)} defects, {told}, {found=}, {changed=}, {flipped=}")
    columns = ["trials", "invalid", "channel", "kind", *detectors]
    print("Trials, those refused, with the right channel, and kind; then changed verdicts.")
    print(f"{'':24}", *(f"{column:>8}" for column in columns))
    for (kind, size), row in sorted(rows.items()):
        print(f"{kind:17}{size or '':7}", *(f"{row[column]:8}" for column in columns))
    for name in detectors:
        print(
            f"{name}: {safe[name]} of {options.trials} invalid or unchanged; "
            f"{same_call[name]} if cells and severity are left aside"
        )


@dataclass
class Indifferent:
    """Validity comes before any detector, so none needs to be prepared."""

    def assess(self, baseline, inspection):
        return Finding(damaged=False)


def sound_study(options):
    counts = defaultdict(Counter)
    for number in range(options.trials):
        seed = derive_seed(options.seed, "sound study", options.spectra, number)
        rng = stream(seed, "plan")
        cells = pick(rng, [SENSOR_SETS["uniform-14"], *[some_cells(rng, rng.integers(1, 16))] * 3])
        duration_s, repeats = pick(rng, (2, 2, 3, 5, 10, 60)), pick(rng, (1, 1, 2, 3, 5, 10, 20))
        if not options.spectra:  # No survey of over a minute.
            repeats = min(repeats, 60 // duration_s)
        protocol, drive = (
            pick(rng, list(PROTOCOLS)),
            pick(rng, DRIVES[: 1 if options.spectra else 4]),
        )
        setup = setup_of(protocol, cells, duration_s=duration_s, repeats=repeats, drive=drive)
        damage = draw_damage(rng, cells)
        result = run_trial(setup, {"none": Indifferent()}, seed, damage, spectra=options.spectra)
        for group in ("all", protocol, drive, *["5 to 68 missing"] * (len(damage) > 4)):
            counts[group].update(trials=1, invalid=int(bool(result.problems)))
        if result.problems:
            plan = f"{protocol}, {drive}, {len(cells)} sensors, {repeats} x {duration_s} s"
            print(f"{number}: {plan}, {len(damage)} defects: {result.problems[0]}")
    for group, count in sorted(counts.items()):
        print(f"{group}: {count['invalid']} of {count['trials']} invalid")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["faults", "sound"])
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--seed", type=int, default=4, help="the checks were tuned on 0 to 3")
    parser.add_argument("--jobs", type=int, default=1, help="for the fault study")
    parser.add_argument("--spectra", action="store_true")
    parser.add_argument("--protocol", choices=PROTOCOLS, default="blind")
    parser.add_argument("--drive", choices=DRIVES, default="random")
    parser.add_argument("--duration", type=float, default=5)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--detector", nargs="+", default=["rmse", "locator"])
    parser.add_argument("--kind", nargs="+", choices=FAULT_KINDS)
    parser.add_argument("--verbose", action="store_true", help="list every fault not named")
    options = parser.parse_args()
    (fault_study if options.study == "faults" else sound_study)(options)


if __name__ == "__main__":
    main()
