"""One trial, from its plan to its result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.bench.steps import Loading
from harness.bench.virtual import build_models, build_rig, draw_survey, virtual_station
from harness.campaign.checked import CheckedSurvey, check_whole, compare
from harness.detection import Detector, Survey, Truth
from harness.invariants import first_breach
from harness.measurement import Frf
from harness.record.entries import RepeatEntry
from harness.record.journal import Journal
from harness.result import TrialResult, TruthSummary
from harness.scenario import Scenario
from harness.scenario.cases import Trial
from harness.scoring.outcomes import judge_trial
from harness.setup import Setup
from harness.training.choices import Choice
from harness.training.preparation import prepare
from harness.workers import Workers
from virtual_rig.canister.layout import Layout
from virtual_rig.progress import Progress, no_progress

Prepared = Mapping[Setup, Mapping[str, Detector]]


def prepare_for(
    scenario: Scenario, choices: Sequence[Choice], workers: Workers, progress: Progress
) -> Prepared:
    build_models(scenario.cases[0].setup, progress)
    setups = dict.fromkeys(case.prepared_for for case in scenario.cases)
    options = {
        "copy_own": len(setups) > 1 or scenario.settings.leak_control,
        "has_samples": scenario.settings.fidelity == "samples",
    }
    return {setup: prepare(choices, setup, workers, progress, **options) for setup in setups}


def survey_names(trial: Trial) -> tuple[str, str]:
    return f"t{trial.number}-baseline", f"t{trial.number}-inspection"


def loadings(trial: Trial) -> tuple[Loading, Loading]:
    case = trial.case
    before, after = (
        tuple(fault for fault in case.faults if fault.during == during)
        for during in ("baseline", "inspection")
    )
    return (
        Loading((), 0, case.setup.temperature_c, before),
        Loading(trial.damage, 1, case.temperature_c, after),
    )


def conclude(
    trial: Trial, detectors: Prepared, baseline: CheckedSurvey, inspection: CheckedSurvey | None
) -> TrialResult:
    truth, case = Truth(trial.damage), trial.case
    problems, findings = compare(detectors[case.prepared_for], baseline, inspection)
    faults_untried = baseline.problems and {f.during for f in case.faults} == {"inspection"}
    outcome, reason = judge_trial(
        truth, problems, findings, expects_invalid=case.expects_invalid and not faults_untried
    )
    if inspection and outcome in ("pass", "fail") and not problems:
        deciding = next(iter(detectors[case.prepared_for].values()))
        if breach := first_breach(case.invariants, deciding, baseline.survey, inspection.survey):
            outcome, reason = "fail", breach
    return TrialResult(
        number=trial.number,
        case=case.name,
        outcome=outcome,
        reason=reason,
        truth=TruthSummary.of(truth),
        expects_invalid=case.expects_invalid,
        problems=problems,
        findings=findings,
    )


@dataclass(frozen=True)
class SimulatedTrials:
    """Runs trials on a new virtual canister each. It travels to the workers.

    A trial that is to be kept is written to ``journal``. A worker that cannot reach one sends the
    files back with the result.
    """

    detectors: Prepared
    layout: Layout
    draws_spectra: bool
    journal: Journal | None
    keeps_samples: bool = True
    progress: Progress = no_progress

    def __call__(self, job: tuple[Trial, bool]) -> tuple[TrialResult, dict[str, bytes]]:
        trial, is_kept = job
        if is_kept and self.journal and self.keeps_samples:
            return self._named(trial, self._run(trial, self.journal)), {}
        if self.draws_spectra and not is_kept:
            return self._draw(trial, None), {}
        with TemporaryDirectory() as name:
            folder = Path(name)
            result = self._run(trial, Journal(folder, durable=False))
            if not is_kept:
                return result, {}
            kept = folder.glob("*/*" if self.keeps_samples else "*/*.npz")
            files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in kept}
            return self._named(trial, result), files

    def _named(self, trial: Trial, result: TrialResult) -> TrialResult:
        result.baseline, result.inspection = survey_names(trial)
        return result

    def _run(self, trial: Trial, journal: Journal) -> TrialResult:
        return self._draw(trial, journal) if self.draws_spectra else self._measure(trial, journal)

    def _measure(self, trial: Trial, journal: Journal) -> TrialResult:
        from harness.campaign.surveying import Surveyor  # Brings in nidaqmx.

        names, (before, after) = survey_names(trial), loadings(trial)
        setup = trial.case.prepared_for
        with virtual_station(trial.case.setup, trial.seed) as station:
            surveyor = Surveyor(station, journal, self.layout, before.temperature_c, self.progress)
            baseline, inspection = surveyor.take(names[0], setup, before), None
            if not baseline.problems:
                surveyor = replace(surveyor, temperature_c=after.temperature_c)
                inspection = surveyor.take(names[1], setup, after, baseline)
        return conclude(trial, self.detectors, baseline, inspection)

    def _draw(self, trial: Trial, journal: Journal | None) -> TrialResult:
        setup = trial.case.setup
        rig, checked = build_rig(setup, trial.seed), list[CheckedSurvey]()
        for name, loading in zip(survey_names(trial), loadings(trial), strict=True):
            survey = draw_survey(rig, setup, loading)
            if journal:
                entry = RepeatEntry(
                    setup=trial.case.prepared_for, temperature_c=loading.temperature_c
                )
                _save(journal, name, survey, entry)
            checked.append(check_whole(survey, setup.band_hz, checked[0] if checked else None))
        return conclude(trial, self.detectors, *checked)


def _save(journal: Journal, name: str, survey: Survey, entry: RepeatEntry) -> None:
    assert survey.coherence is not None
    for index, (h, coherence) in enumerate(zip(survey.h, survey.coherence, strict=True)):
        journal.save(name, index, Frf(survey.frequency_hz, h, coherence), entry)
