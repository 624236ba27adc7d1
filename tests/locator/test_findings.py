"""What the locator says of one blind canister, for damage and for changes that are none."""

from dataclasses import replace

import numpy as np
import pytest

from harness.judging import ask
from virtual_rig.canister.damage import Damage

FIFTH = np.eye(14)[4][:, None]


def missing(*numbers):
    return tuple(Damage(f"FA{number}") for number in numbers)


def test_drift_is_no_change(locator, baseline, survey):
    finding = ask(locator, baseline, survey())

    assert (finding.damaged, finding.cells, finding.severity) == (False, (), "none")
    assert not finding.note


def test_no_change_comes_with_a_warning_when_noise_would_hide_an_assembly(
    locator, baseline, survey
):
    sound = survey()
    white = np.random.default_rng(0).standard_normal((*sound.h.shape, 2)) @ [1, 1j]

    finding = ask(locator, baseline, replace(sound, h=sound.h * (1 + 2 * white)))

    assert finding.damaged is None or "could miss" in finding.note


@pytest.mark.parametrize(
    ("damage", "severity"),
    [
        (missing(44), "moderate"),
        (missing(17, 35), "severe"),
        (missing(17, 18, 26, 27), "severe"),
        ((Damage("FA60", "missing_casing"),), "slight"),
        ((Damage("FA12", "fractured_rods"),), "slight"),
    ],
    ids=["one", "two", "block", "casing", "fracture"],
)
def test_it_names_cells_that_have_no_sensor(locator, baseline, survey, damage, severity):
    cells = tuple(defect.cell for defect in damage)

    finding = ask(locator, baseline, survey(*damage))

    assert (finding.cells, finding.severity) == (cells, severity)
    assert set(cells) <= set(finding.details["cell_set"])
    chances = finding.details["cell_probabilities"]
    assert sum(chances.values()) == pytest.approx(len(cells), abs=0.05)


def test_slight_damage_is_seen_beside_a_missing_assembly(locator, baseline, survey):
    finding = ask(locator, baseline, survey(Damage("FA5"), Damage("FA50", "missing_rods", 3)))

    assert finding.severity == "moderate"
    assert {"FA5", "FA50"} <= set(finding.details["cell_set"])
    assert "FA50" in finding.note


def test_temperature_is_no_change_and_hides_none(locator, baseline, survey):
    warm = ask(locator, baseline, survey(temperature_c=80.0))

    assert warm.damaged is False
    assert "-0.9 %" in warm.note  # Half of 60 K times 0.03 % of the modulus for each.
    assert ask(locator, baseline, survey(*missing(44), temperature_c=80.0)).cells == ("FA44",)


def bump(frequency_hz):
    return np.exp(-(((frequency_hz - 620) / 30) ** 2))


@pytest.mark.parametrize(
    "factor",
    [
        lambda hz: 1 + 0.4 * FIFTH,
        lambda hz: 1.15,
        lambda hz: 1 + 0.2 * bump(hz),
        lambda hz: 1 + 0.4 * FIFTH * bump(hz),
        lambda hz: 1 / (1 - FIFTH * (hz / 3500) ** 2),
    ],
    ids=["one gain", "force gain", "new resonance", "at one sensor", "soft mount"],
)
def test_a_change_of_no_known_kind_gets_no_cell(locator, baseline, survey, factor):
    sound = survey()

    finding = ask(locator, baseline, replace(sound, h=sound.h * factor(sound.frequency_hz)))

    assert (finding.damaged, finding.cells, finding.severity) == (True, None, None)
    assert finding.score > finding.threshold
    assert "cannot explain" in finding.note
    assert "cell_probabilities" not in finding.details


def test_nor_does_damage_beyond_its_list(locator, baseline, survey):
    pairs = {
        "put back": (survey(*missing(44)), baseline),
        "a fifth missing": (baseline, survey(*missing(*range(3, 68, 5)))),
        "very hot": (baseline, survey(temperature_c=250.0)),
    }

    findings = {name: ask(locator, *pair) for name, pair in pairs.items()}

    assert {name: (f.damaged, f.cells) for name, f in findings.items()} == dict.fromkeys(
        pairs, (True, None)
    )


def test_sensors_in_the_wrong_places_give_neither_a_cell_nor_an_all_clear(
    locator, baseline, survey
):
    def crossed(measured):
        return replace(measured, h=measured.h[:, [0, 1, 9, 3, 4, 5, 6, 7, 8, 2, 10, 11, 12, 13]])

    same = ask(locator, crossed(baseline), crossed(baseline))
    changed = ask(locator, crossed(baseline), crossed(survey(*missing(44))))

    assert same.damaged is None
    assert "S3, S10" in same.note
    assert (changed.damaged, changed.cells) == (True, None)


def test_the_order_of_sensors_and_the_force_scale_do_not_matter(locator, baseline, survey):
    def rewired(measured, order):
        return replace(
            measured,
            sensors=tuple(measured.sensors[index] for index in order),
            h=-2 * measured.h[:, order],
            coherence=measured.coherence[:, order],
            positions_m=measured.positions_m[order],
        )

    rng, inspection = np.random.default_rng(0), survey(*missing(44))
    expected = ask(locator, baseline, inspection)

    found = ask(locator, *(rewired(each, rng.permutation(14)) for each in (baseline, inspection)))

    assert found.cells == expected.cells
    assert found.score == pytest.approx(expected.score, rel=1e-3)
    assert found.sensor_scores == pytest.approx(expected.sensor_scores, rel=1e-3)


def test_one_repeat_is_enough_for_a_missing_assembly(locator, baseline, survey):
    assert ask(locator, baseline.select([0]), survey().select([0])).damaged is False
    assert ask(locator, baseline.select([0]), survey(*missing(44)).select([0])).cells == ("FA44",)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda s: replace(s, h=s.h * (1 - FIFTH)), "no usable FRF from S5"),
        (lambda s: replace(s, h=np.where(FIFTH, np.nan, s.h)), "no usable FRF from S5"),
        (lambda s: replace(s, positions_m=None), "positions"),
        (lambda s: replace(s, positions_m=s.positions_m + 0.02), "other places"),
        (lambda s: s.within(0, 900), "does not cover"),
    ],
)
def test_data_that_it_cannot_use_gets_no_answer(locator, baseline, survey, spoil, cause):
    finding = ask(locator, baseline, spoil(survey()))

    assert finding.damaged is None
    assert cause in finding.note
