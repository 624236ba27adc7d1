import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import f1_score, roc_auc_score
from statsmodels.api import GLM, add_constant, families

from harness import Finding, Truth
from harness.result import Requirement, TrialResult, TruthSummary
from harness.scoring.confidence import lower_bound, trials_needed, upper_bound
from harness.scoring.leaks import check_for_leaks
from harness.scoring.metrics import measure_detector
from harness.scoring.outcomes import check_requirements, judge_run, judge_trial
from harness.scoring.pod import fit_pod
from virtual_rig import Damage
from virtual_rig.canister.layout import Layout

STATES = {
    "none": (),
    "slight": (Damage("FA3", "missing_casing"),),
    "moderate": (Damage("FA3"),),
    "severe": (Damage("FA3"), Damage("FA4")),
}


def trial(severity, finding):
    truth, findings = Truth(STATES[severity]), {"d": finding} if finding else {}
    outcome, reason = judge_trial(truth, [] if finding else ["a bad cable"], findings)
    summary = TruthSummary.of(truth)
    return TrialResult(
        number=1, case=severity, outcome=outcome, reason=reason, truth=summary, findings=findings
    )


@pytest.mark.parametrize(
    ("count", "trials", "bound"), [(29, 29, 0.902), (28, 28, 0.899), (45, 46, 0.901)]
)
def test_lower_bounds_are_the_textbook_ones(count, trials, bound):
    assert lower_bound(count, trials) == pytest.approx(bound, abs=5e-4)


@pytest.mark.parametrize(("rate", "trials"), [(0.05, 59), (0.01, 299)])
def test_the_fewest_trials_that_bound_false_calls(rate, trials):
    assert upper_bound(0, trials) <= rate < upper_bound(0, trials - 1)
    assert trials_needed("false_calls", rate) == trials


@pytest.mark.parametrize(
    ("finding", "outcome"),
    [
        (Finding(True), "pass"),
        (Finding(True, severity="moderate", cells=["FA3"]), "pass"),
        (Finding(True, severity="severe"), "fail"),
        (Finding(True, cells=["FA3", "FA4"]), "fail"),
        (Finding(False), "fail"),
        (Finding(None), "error"),
        (None, "invalid"),
    ],
)
def test_a_detector_must_be_right_about_all_that_it_says(finding, outcome):
    assert trial("moderate", finding).outcome == outcome


def test_an_unanswered_trial_is_a_miss_but_no_false_call():
    trials = [
        trial(state, found) for state in ("none", "moderate") for found in (None, Finding(None))
    ]
    trials += [trial("none", Finding(False)), trial("moderate", Finding(True, cells=["FA10"]))]

    metrics = measure_detector(trials, "d", Layout())

    counts = {
        name: (getattr(metrics, name).count, getattr(metrics, name).trials)
        for name in ("detection", "false_calls", "exact_cell", "quarter")
    }
    assert counts == {
        "detection": (1, 3),
        "false_calls": (0, 1),
        "exact_cell": (0, 3),
        "quarter": (1, 3),
    }
    assert metrics.unanswered == 4
    assert metrics.cells["FA3"].rate == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("found", "missed", "outcome"),
    [(28, 0, "fail"), (29, 0, "pass"), (45, 1, "pass"), (44, 1, "fail")],
)
def test_a_requirement_is_met_by_the_bound_not_by_the_rate(found, missed, outcome):
    trials = [trial("moderate", Finding(True))] * found + [trial("moderate", None)] * missed

    requirements = check_requirements({"detection": 0.9}, measure_detector(trials, "d", Layout()))

    assert judge_run(trials, requirements, [])[0] == outcome


def guesses(rng, skill, count=200):
    true = rng.choice(list(STATES), count)
    found = np.where(rng.random(count) < skill, true, rng.choice(list(STATES), count))
    scores = np.round(rng.standard_normal(count) + 2 * skill * (true != "none"), 1)
    trials = [
        trial(t, Finding(bool(f != "none"), float(s), str(f)))
        for t, f, s in zip(true, found, scores, strict=True)
    ]
    return true, found, scores, trials


def test_auc_and_macro_f1_agree_with_scikit_learn():
    true, found, scores, trials = guesses(np.random.default_rng(0), skill=0.5)

    metrics = measure_detector(trials, "d", Layout())

    assert metrics.auc == pytest.approx(roc_auc_score(true != "none", scores))
    assert metrics.macro_f1 == pytest.approx(f1_score(true, found, average="macro"))


@pytest.mark.parametrize(("skill", "outcome"), [(0.0, "pass"), (0.4, "fail")])
def test_the_leak_test_tells_skill_from_chance(skill, outcome):
    assert check_for_leaks(guesses(np.random.default_rng(1), skill)[-1], ["d"]).outcome == outcome


@pytest.mark.parametrize(("each", "outcome"), [(1, "error"), (4, "error"), (5, "fail")])
def test_too_few_trials_to_show_a_leak_do_not_pass(each, outcome):
    """A perfect score has p = 1/70 with four of each, and 1/252 with five."""
    trials = [trial("none", Finding(False, 0.0)), trial("moderate", Finding(True, 1.0))] * each

    assert check_for_leaks(trials, ["d"]).outcome == outcome


def test_another_detector_cannot_pass_the_leak_test_for_the_first():
    trials = guesses(np.random.default_rng(1), skill=0)[-1]

    assert check_for_leaks(trials, ["d", "mute"]).outcome == "pass"
    assert check_for_leaks(trials, ["mute", "d"]).outcome == "error"


SIZES = np.array([1, 2, 3, 4, 6, 8, 12])


def test_the_pod_fit_agrees_with_statsmodels():
    hits = np.array([1, 6, 14, 21, 27, 30, 30])

    pod = fit_pod(SIZES, hits, [30] * 7)

    level, slope = (
        GLM(np.c_[hits, 30 - hits], add_constant(np.log(SIZES)), families.Binomial()).fit().params
    )
    assert pod.a90 == pytest.approx(np.exp((logit(0.9) - level) / slope), rel=1e-4)
    assert pod.a90 < pod.a90_95 < 12


def test_a90_95_covers_the_true_a90_95_times_in_100():
    rng, true_a90 = np.random.default_rng(2), 5.0
    chance = expit(logit(0.9) + 3 * np.log(SIZES / true_a90))

    bounds = [fit_pod(SIZES, rng.binomial(30, chance), [30] * 7).a90_95 for _ in range(600)]

    given = np.array([bound for bound in bounds if bound])
    assert len(given) > 570
    assert np.mean(given >= true_a90) == pytest.approx(0.95, abs=0.027)  # Three standard errors.


@pytest.mark.parametrize(
    ("hits", "reason"),
    [
        ([30] * 7, "every trial"),
        ([0, 0, 0, 30, 30, 30, 30], "do not overlap"),
        ([15, 14, 16, 15, 13, 15, 14], "does not clearly rise"),
        ([0, 28, 2, 29, 5, 30, 30], "logistic"),
        ([1, 2, 4, 6, 9, 12, 16], "beyond the largest"),
    ],
)
def test_a90_95_is_declined_where_the_fit_does_not_hold(hits, reason):
    pod = fit_pod(SIZES, hits, [30] * 7)

    assert pod.a90_95 is None
    assert reason in pod.declined


@pytest.mark.parametrize(
    ("name", "gap"), [("false_calls", "damage be found"), ("detection", "limits false calls")]
)
def test_a_pass_says_which_side_was_not_required(name, gap):
    met = Requirement(name=name, target=0.5, bound=0.5, met=True)

    outcome, summary = judge_run([], [met], [])

    assert outcome == "pass"
    assert gap in summary
