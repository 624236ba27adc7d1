"""How well and how fast scatter is learned, and what it costs on the rig.

Run ``python benchmarks/noise.py``. Add ``--repeats FILE...`` to score the default recipe on a lab's
own repeats of one sensor, ``--kinds`` for made-up scatter, ``--training`` to time it, or
``--fidelity`` to compare drawn spectra with samples.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
from chassis import RATE_HZ, RECORD, in_one_call
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist
from scipy.stats import kurtosis
from timing import best_seconds

from harness.bench.steps import Loading
from harness.bench.virtual import build_rig, draw_survey, virtual_station
from harness.ingest import ReadOptions, read_groups
from harness.setup import MeasurementSettings, Setup
from harness.signal.excitation import steady_samples
from harness.signal.frf import estimate_frf
from harness.training.noise_repeats import Repeats
from harness.training.noise_sources import repeats_in
from virtual_rig.canister.damage import Damage
from virtual_rig.canister.layout import Layout
from virtual_rig.instruments.converters import tap_count
from virtual_rig.protocols import PROTOCOLS
from virtual_rig.rig import VirtualRig
from virtual_rig.spectra import draw_spectra

SPLITS, SEEDS = 6, 10
BANDS_HZ = ((2, 2000), (500, 1500), (1100, 1250))


def five_repeats(protocol):
    positions_m = tuple(map(tuple, Layout().positions_m("uniform-14")))
    return Setup(PROTOCOLS[protocol], positions_m, MeasurementSettings(repeats=5))


def measured_db(station, settings, loading):
    """Return a survey through the driver and nidaqmx, as (repeat, sensor, line)."""
    station.arrange(loading)
    station.settle()
    repeats = []
    for repeat in range(settings.repeats):
        blocks = []
        station.measure(settings, repeat, lambda block, to=blocks: to.append(block.copy()), "")
        steady = steady_samples(settings)
        samples = np.hstack(blocks)[:, steady.start : steady.stop]
        repeats.append(estimate_frf(samples[0], samples[1:], RATE_HZ).magnitude_db)
    return np.array(repeats)


def rmse_db(first, second, low_hz, high_hz):
    band = slice(*np.searchsorted(np.fft.rfftfreq(2250, 1 / RATE_HZ), [low_hz, high_hz]))
    return np.sqrt(np.mean((first - second)[..., band] ** 2, axis=-1))


def on_the_rig():
    setup, pairs = five_repeats("blind"), []
    for seed in range(10):
        with virtual_station(setup, seed) as station:
            repeats_db = measured_db(station, setup.measurement, Loading((), 0))
        pairs.append(rmse_db(repeats_db[1:], repeats_db[:-1], 500, 1500))
    low, median, high = np.percentile(pairs, [5, 50, 95])
    print(f"Two healthy records differ by {median:.2f} dB (5-95 %: {low:.2f}-{high:.2f})")

    record = np.empty((15, RECORD))
    with VirtualRig() as rig:
        whole = best_seconds(lambda: in_one_call(record), 30)
    grid_hz = np.fft.rfftfreq(tap_count(RATE_HZ), 1 / RATE_HZ)
    part = best_seconds(lambda: rig.scatter.response((), 14, grid_hz, survey=0, measurement=0), 30)
    print(f"A record takes {1e3 * whole:.0f} ms; scatter adds {100 * part / (whole - part):.1f} %")

    survey = {"rate_hz": RATE_HZ, "window": 2250, "duration_s": 60, "repeats": 10}
    drawn = best_seconds(lambda: draw_spectra(rig, **survey, drive_rms_v=1, drive_high_hz=2000), 30)
    print(f"Spectra of 10 repeats x 14 sensors take {1e3 * drawn:.1f} ms besides the solve")


def samples_against_spectra():
    """Score the mean of five repeats against a baseline's, through nidaqmx and drawn directly."""
    loadings = [Loading((), 0), Loading((), 1), Loading((Damage("FA30"),), 2)]
    for protocol in PROTOCOLS:
        setup, means_db = five_repeats(protocol), np.empty((3, 2, SEEDS, 14, 1126))
        for seed in range(SEEDS):
            with virtual_station(setup, seed) as station:
                sampled = [measured_db(station, setup.measurement, state) for state in loadings]
            rig = build_rig(setup, seed)
            drawn = [draw_survey(rig, setup, state).repeats_db for state in loadings]
            means_db[:, :, seed] = np.stack([sampled, drawn], axis=1).mean(axis=2)
        for (state, label), band in product(enumerate(["healthy", "damaged"], 1), BANDS_HZ):
            scores = rmse_db(means_db[0], means_db[state], *band).reshape(2, -1)
            sampled, drawn = np.percentile(scores, [50, 90], axis=1).T
            off = 100 * (drawn / sampled - 1)
            print(
                f"{protocol:10}{label:8}{band[0]:5}-{band[1]} Hz: spectra are off by "
                f"{off[0]:+.1f} % at the median and {off[1]:+.1f} % at the 90th percentile"
            )


def training_time():
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "harness", "train", "noise", "--simulated", "common"]
        began = time.perf_counter()
        subprocess.run([*command, "--out", folder], check=True)
        print(f"650 repeats, simulated, trained on and judged: {time.perf_counter() - began:.0f} s")


def neighbour_correlation(rows):
    standard = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    return np.mean(standard[:, 1:] * standard[:, :-1])


def score(frequency_hz, seen_db, held_db, seed):
    """Return figures for the saved model, from code that shares nothing with its own page."""
    from harness.training.noise import train_noise_model

    training = train_noise_model(Repeats.of(frequency_hz, [seen_db]), "a benchmark", seed=seed)
    with tempfile.TemporaryDirectory() as folder:
        training.save(Path(folder))
    made_db = training.model.sample(2000, seed)
    deviation_db, mean_db = held_db.std(axis=0, ddof=1), seen_db.mean(axis=0)
    nearest = [cdist(rows, seen_db - mean_db).min(1) for rows in (made_db[:500], held_db - mean_db)]
    return [
        *(
            100 * np.mean(np.abs(rows.std(0, ddof=1) / deviation_db - 1))
            for rows in (made_db, seen_db)
        ),
        neighbour_correlation(made_db),
        neighbour_correlation(seen_db),
        neighbour_correlation(held_db),
        np.median(nearest[0]) / np.median(nearest[1]),
        nearest[0].min() / nearest[1].min(),
        *(
            kurtosis(rows / rows.std(axis=0), axis=None)
            for rows in (made_db, held_db - held_db.mean(0))
        ),
    ]


def show(label, figures):
    print(
        "{:22} deviation {:.1f} % off (training repeats {:.1f}); correlation {:.3f} (training "
        "{:.3f}, held out {:.3f}); nearest: median {:.2f}, least {:.2f}; kurtosis {:.1f} "
        "(held out {:.1f})".format(label, *figures),
        flush=True,
    )


def own_repeats(files, force, band):
    repeats, _ = repeats_in(read_groups(files, ReadOptions(force=force)), band, [])
    rows = repeats.magnitude_db[repeats.group == 0]
    halves = (np.array_split(np.random.default_rng(s).permutation(rows), 2) for s in range(SPLITS))
    figures = [score(repeats.frequency_hz, *half, seed) for seed, half in enumerate(halves)]
    show(f"mean of {SPLITS} splits", np.mean(figures, axis=0))


def made_up_kinds():
    rng = np.random.default_rng(2)

    def smooth(shape, lines):
        rows = gaussian_filter1d(rng.standard_normal(shape), lines, mode="wrap")
        return rows / rows.std()

    for label, count, lines, make in (
        ("white", 5, 4000, rng.standard_normal),
        ("smooth", 10, 1600, lambda shape: smooth(shape, 25)),
        (
            "white and a gain",
            12,
            800,
            lambda s: rng.standard_normal(s) + rng.normal(size=(s[0], 1)),
        ),
        ("Student's t, 5", 30, 1000, lambda shape: rng.standard_t(5, shape)),
        ("bursts", 200, 600, lambda shape: smooth(shape, 1) * np.exp(smooth(shape, 10) / 2)),
    ):
        peaks = 0.4 + 2 / (1 + (np.sin(np.linspace(0, 9, lines)) / 0.05) ** 2)
        rows = make((count + 500, lines)) * peaks
        show(f"{label} x {count}", score(np.arange(1.0, lines + 1), rows[:count], rows[count:], 0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", nargs="+")
    parser.add_argument("--force")
    parser.add_argument("--band", nargs=2, type=float)
    parser.add_argument("--kinds", action="store_true")
    parser.add_argument("--fidelity", action="store_true")
    parser.add_argument("--training", action="store_true")
    arguments = parser.parse_args()
    if arguments.repeats:
        own_repeats(arguments.repeats, arguments.force, arguments.band)
    elif arguments.kinds:
        made_up_kinds()
    elif arguments.fidelity:
        samples_against_spectra()
    elif arguments.training:
        training_time()
    else:
        on_the_rig()
