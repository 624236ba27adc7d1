"""Validity before damage: detectors are asked only about surveys that have passed every check."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from harness.detection import Detector, Finding, Survey
from harness.judging import judge
from harness.measurement import Problem, Repeat
from harness.validity import check_pair, check_survey
from virtual_rig.canister.layout import Layout


@dataclass(frozen=True)
class CheckedSurvey:
    """A survey cut to the band in which it is judged, and what is wrong with it."""

    survey: Survey
    problems: tuple[Problem, ...]
    uncut: Survey


def check_repeats(
    repeats: Sequence[Repeat],
    layout: Layout | None,
    band_hz: tuple[float, float],
    baseline: CheckedSurvey | None = None,
) -> CheckedSurvey:
    known = (problem for repeat in repeats for problem in repeat.problems)
    return check_whole(Survey.of(repeats, layout), band_hz, baseline, known)


def check_whole(
    survey: Survey,
    band_hz: tuple[float, float],
    baseline: CheckedSurvey | None = None,
    known: Iterable[Problem] = (),
) -> CheckedSurvey:
    """Each stage runs only if those before it found nothing, since it would repeat their news."""
    cut = survey.within(*band_hz)
    problems = list(known) or check_survey(cut)
    if baseline is not None and not (problems or baseline.problems):
        problems = check_pair(baseline.uncut, survey, band_hz)
    first_of_each: dict[tuple[str, str | None], Problem] = {}
    for problem in problems:
        first_of_each.setdefault((problem.kind, problem.channel), problem)
    return CheckedSurvey(cut, tuple(first_of_each.values()), survey)


def compare(
    detectors: Mapping[str, Detector], baseline: CheckedSurvey, inspection: CheckedSurvey | None
) -> tuple[tuple[Problem, ...], dict[str, Finding]]:
    """Return the problems or, if there are none, the findings."""
    if baseline.problems or inspection is None:
        problems = (replace(p, message=f"in the baseline, {p.message}") for p in baseline.problems)
        return tuple(problems), {}
    if inspection.problems:
        return inspection.problems, {}
    return (), judge(detectors, baseline.survey, inspection.survey)
