"""What the validity checks add to the time of FRF estimation, for 60 s of 15 channels.

Run ``python benchmarks/validity_speed.py``.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from timing import best_seconds

from harness.bench.steps import Loading
from harness.bench.virtual import build_rig, draw_survey, virtual_station
from harness.setup import MeasurementSettings, Setup
from harness.signal.excitation import steady_samples
from harness.signal.frf import Spectra
from harness.validity import check_pair, check_survey, examine
from virtual_rig.canister.layout import Layout
from virtual_rig.protocols import PROTOCOLS

ROUNDS = 15


def record(setup):
    blocks = []
    with virtual_station(setup, seed=0) as station:
        station.arrange(Loading((), 0))
        station.settle()
        station.measure(setup.measurement, 0, lambda block: blocks.append(block.copy()), "")
    return np.hstack(blocks)


def unchecked(values, rate_hz):
    """On one thread, as the checks are; ``estimate_frf`` would use two."""
    return Spectra(rate_hz).add(values[0], values[1:]).frf()


def in_turn(*jobs):
    """Alternate the jobs, so that a busy moment slows them alike."""
    return np.min([[best_seconds(job, 1) for job in jobs] for _ in range(ROUNDS)], axis=0)


def main():
    settings = MeasurementSettings()
    positions_m = tuple(map(tuple, Layout().positions_m("uniform-14").tolist()))
    setup = Setup(PROTOCOLS["blind"], positions_m, settings)
    rig = build_rig(setup, seed=0)
    baseline, inspection = (draw_survey(rig, setup, Loading((), number)) for number in (0, 1))
    survey_s, pair_s = in_turn(
        lambda: check_survey(inspection.within(*setup.band_hz)),
        lambda: check_pair(replace(baseline), replace(inspection), setup.band_hz),
    )
    print(
        f"{settings.repeats} repeats: check_survey {1e3 * survey_s:.1f} ms, "
        f"check_pair {1e3 * pair_s:.1f} ms"
    )
    per_record_s = (survey_s + pair_s) / settings.repeats

    samples = record(setup)
    for source, values, steady in (
        ("the rig's float32", samples.astype(np.float32), steady_samples(settings)),
        ("a file's float64", samples, None),
    ):
        checked = partial(examine, [values], settings.rate_hz, setup.sensors, steady=steady)
        assert not checked().problems
        plain_s, checked_s = in_turn(partial(unchecked, values, settings.rate_hz), checked)
        added = (checked_s + per_record_s) / plain_s - 1
        print(
            f"{source}: FRF {1e3 * plain_s:.1f} ms, examine {1e3 * checked_s:.1f} ms; "
            f"all checks add {added:.0%}"
        )


if __name__ == "__main__":
    main()
