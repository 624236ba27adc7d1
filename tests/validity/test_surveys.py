from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from harness.bench.steps import Loading
from harness.bench.virtual import build_rig, draw_survey
from harness.campaign.checked import check_whole
from harness.setup import MeasurementSettings, Setup
from virtual_rig.canister.damage import Damage
from virtual_rig.canister.layout import Layout
from virtual_rig.protocols import PROTOCOLS

BAND_HZ = (0, 2000)
CELLS = ["FA5", "FA21", "FA30", "FA46", "FA56", "FA65"]


@cache
def surveys(missing=0, protocol="blind", sensors=6, repeats=3):
    positions_m = tuple(map(tuple, Layout().positions_m(CELLS[:sensors]).tolist()))
    settings = MeasurementSettings(duration_s=10, repeats=repeats)
    setup = Setup(PROTOCOLS[protocol], positions_m, settings)
    rig = build_rig(setup, seed=missing)
    cells = np.random.default_rng(missing).permutation(68)[:missing] + 1
    damage = tuple(Damage(f"FA{cell}", "missing_assembly") for cell in cells)
    return draw_survey(rig, setup, Loading((), 0)), draw_survey(rig, setup, Loading(damage, 1))


def found(baseline, inspection, band_hz=BAND_HZ):
    first = check_whole(baseline, band_hz)
    problems = first.problems or check_whole(inspection, band_hz, first).problems
    return {(problem.kind, problem.channel) for problem in problems}


def times(survey, where, factor):
    h = survey.h.copy()
    h[where] *= factor
    return replace(survey, h=h)


def swapped(survey, order):
    return replace(survey, h=survey.h[:, order], coherence=survey.coherence[:, order])


def on_a_soft_mount(survey):
    ratio = survey.frequency_hz / 1300
    return times(survey, np.s_[:, 3], 1 / (1 - ratio**2 + 0.1j * ratio))


def swapped_with_the_force(survey):
    h = survey.h[..., 1:] / survey.h[:, 1:2, 1:]
    h[:, 1] = 1 / survey.h[:, 1, 1:]
    return replace(survey, h=np.pad(h, [(0, 0), (0, 0), (1, 0)]))


FAULTS = {
    "reversed": (lambda s: times(s, np.s_[:, 1], -1), {("reversed", "S2")}),
    "reversed force": (lambda s: times(s, np.s_[:], -1), {("reversed", "force")}),
    "gain": (lambda s: times(s, np.s_[:, 4], 1.25), {("gain", "S5")}),
    "another unit": (lambda s: times(s, np.s_[:, 4], 9.81), {("gain", "S5")}),
    "force gain": (lambda s: times(s, np.s_[:], 0.8), {("gain", "force")}),
    "swap": (lambda s: swapped(s, [2, 1, 0, 3, 4, 5]), {("swapped", "S1"), ("swapped", "S3")}),
    "force swap": (swapped_with_the_force, {("swapped", "force"), ("swapped", "S2")}),
    "soft mount": (on_a_soft_mount, {("loose_mount", "S4")}),
    "one NaN line": (lambda s: times(s, np.s_[1, 2, 300], np.nan), {("non_finite", "S3")}),
    "one repeat reversed": (lambda s: times(s, np.s_[2, 0], -1), {("reversed", "S1")}),
    "one repeat halved": (lambda s: times(s, np.s_[0, 5], 0.5), {("gain", "S6")}),
    "noisy force": (
        lambda s: replace(s, coherence=0.7 * s.coherence),
        {("rattling_stinger", "force")},
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("during", [0, 1])
def test_a_fault_is_named_in_either_survey(fault, during):
    (spoil, expected), pair = FAULTS[fault], list(surveys(missing=1))
    pair[during] = spoil(pair[during])

    assert found(*pair) == expected


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("missing", [0, 2, 12, 40, 68])
def test_damage_is_never_taken_for_a_fault(protocol, missing):
    for band_hz in (BAND_HZ, (500, 1500), (30, 200)):
        assert found(*surveys(missing, protocol), band_hz) == set()


@pytest.mark.parametrize("band_hz", [BAND_HZ, (500, 1500)])
def test_a_reversal_is_named_on_a_nearly_empty_canister(band_hz):
    baseline, inspection = surveys(missing=68)

    assert found(baseline, times(inspection, np.s_[:, 2], -1), band_hz) == {("reversed", "S3")}
    assert found(baseline, times(inspection, np.s_[:], -1), band_hz) == {("reversed", "force")}


def test_a_baseline_shows_its_own_reversed_sensor_before_any_inspection():
    [problem] = check_whole(times(surveys()[0], np.s_[:, 1], -1), BAND_HZ).problems

    assert (problem.kind, problem.channel) == ("reversed", "S2")


def test_one_sensor_cannot_be_told_from_the_force():
    baseline, inspection = surveys(sensors=1)

    assert found(baseline, times(inspection, np.s_[:], 2)) == {("gain", "S1"), ("gain", "force")}


def test_surveys_on_other_lines_are_not_compared():
    baseline, inspection = surveys()
    faster = replace(inspection, frequency_hz=1.1 * inspection.frequency_hz)

    assert found(baseline, faster) == {("layout", None)}


def test_a_table_without_phase_is_not_reversed():
    baseline, inspection = surveys()

    assert found(times(baseline, np.s_[:], -1), replace(inspection, h=abs(inspection.h))) == set()
