"""Judge recorded measurements against a baseline."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from harness.campaign.checked import CheckedSurvey, check_repeats, compare
from harness.campaign.provenance import detector_entries, versions
from harness.campaign.summary import blind_spots
from harness.detectors import FILE_DEFAULTS
from harness.detectors.novelty import ENOUGH_REPEATS
from harness.ingest import Group, Paths, ReadOptions, read_comparison
from harness.ingest.paths import Source
from harness.ingest.strays import unlike_repeats
from harness.record.entries import Header, SourceFile
from harness.record.folder import OutputFolder
from harness.report.exhibit import MAX_EXHIBITS, Exhibit
from harness.result import Basis, Result, TrialResult
from harness.scenario.schema import DetectorEntry
from harness.scoring.outcomes import judge_trial, most_telling, worst
from harness.training.choices import Requested, choose
from harness.training.for_files import FileDetectors, default_band
from virtual_rig.canister.drawings import load_drawings
from virtual_rig.errors import InputError
from virtual_rig.progress import Progress, no_progress

_VERDICTS = {"pass": "no change", "fail": "damage", "invalid": "invalid", "error": "no answer"}


def analyze(
    baseline: Paths,
    inspection: Paths,
    *,
    each: bool = False,
    band: tuple[float, float] | None = None,
    detector: Requested = (),
    threshold: float | None = None,
    model: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    progress: Progress = no_progress,
    **reading: Any,
) -> Result:
    """Compare inspection files with baseline files. The keywords are the command's options."""
    if band is not None and not 0 <= band[0] < band[1]:
        raise InputError(
            f"--band is {band[0]:g} {band[1]:g}; give the lower frequency first, in Hz"
        )
    if threshold is not None and not math.isfinite(threshold):
        raise InputError(f"--threshold is {threshold}; give a finite number")
    choices = choose(detector, [DetectorEntry(name=name) for name in FILE_DEFAULTS])
    folder = OutputFolder(Path(out)) if out else None
    if folder:
        folder.claim()
    preparer = FileDetectors(choices, threshold, str(model) if model else None, progress)
    layout = load_drawings(preparer.model).layout if preparer.model else None
    comparison = read_comparison(
        baseline,
        inspection,
        ReadOptions(**reading),
        each=each,
        band=band,
        layout=layout,
        progress=progress,
    )
    first = comparison.pairs[0][0]
    is_open = not (detector or model or first.setup) and threshold is None
    if is_open and len(first.repeats) >= ENOUGH_REPEATS:
        choices = [*choose("novelty"), *choices]
        preparer = FileDetectors(choices, None, None, progress)
    header = Header(
        scenario_name="analysis", detectors=detector_entries(choices), versions=versions()
    )
    trials, baselines = [], dict[int, tuple[tuple[float, float], CheckedSurvey]]()
    for number, (before, after) in enumerate(comparison.pairs, start=1):
        if id(before) not in baselines:
            band_hz = band or preparer.band_for(before)
            baselines = {id(before): (band_hz, _check(before, band_hz))}
        band_hz, checked = baselines[id(before)]
        if not checked.problems:
            preparer.prepare(checked.survey, len(after.repeats), None if band else before.setup)
        problems, findings = compare(preparer.detectors, checked, _check(after, band_hz, checked))
        outcome, reason = judge_trial(None, problems, findings)
        if outcome == "pass" and (problems := unlike_repeats(before, after, band_hz)):
            findings = {}
            outcome, reason = judge_trial(None, problems, findings)
        trials.append(
            TrialResult(
                number=number,
                case=after.name,
                outcome=outcome,
                reason=reason,
                problems=problems,
                findings=findings,
            )
        )
        progress("Judging", number, len(comparison.pairs))
    counts = Counter(_VERDICTS[trial.outcome] for trial in trials)
    compared = f"Compared from {band_hz[0]:g} to {band_hz[1]:g} Hz."
    notes = [*comparison.notes, compared, *preparer.notes]
    if any(after.name == "inspection" and len(after.repeats) > 1 for _, after in comparison.pairs):
        notes.append(
            "The inspection's files were averaged as repeats of one canister; --each judges each."
        )
    if any(group.simulated for pair in comparison.pairs for group in pair):
        notes.insert(0, "These files come from the virtual rig: they are SIMULATED.")
    result = Result(
        name="analysis",
        outcome=worst(trial.outcome for trial in trials),
        summary=f"Inspections: {', '.join(f'{n} {verdict}' for verdict, n in counts.items())}.",
        seed=None,
        basis=Basis(source="files", notes=tuple(notes)),
        detectors=blind_spots(preparer.detectors),
        trials=trials,
    )
    if folder:
        from harness.report.outputs import write_outputs  # Matplotlib is slow to import.

        given = {"band": band, "threshold": threshold, "model": model, "each": each or None}
        header.options = {k: str(v) for k, v in (given | reading).items() if v is not None}
        header.files = [
            *_described("baseline", comparison.baseline_files),
            *_described("inspection", comparison.inspection_files),
        ]
        exhibits = _exhibits(trials, comparison.pairs, band)
        write_outputs(folder, header, result, lambda record: exhibits, progress)
    return result


def _described(
    role: Literal["baseline", "inspection"], sources: Sequence[Source]
) -> Iterator[SourceFile]:
    for source in sources:
        with source.path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        path = source.path.as_posix() + f"#{source.part}" * bool(source.part)
        yield SourceFile(role=role, path=path, sha256=sha256)


def _check(
    group: Group, band_hz: tuple[float, float], baseline: CheckedSurvey | None = None
) -> CheckedSurvey:
    repeats = [
        replace(r, problems=tuple(replace(p, message=f"{p.message} ({name})") for p in r.problems))
        for name, r in group.repeats
    ]
    return check_repeats(repeats, group.layout, band_hz, baseline)


def _exhibits(
    trials: Sequence[TrialResult],
    pairs: Sequence[tuple[Group, Group]],
    band: tuple[float, float] | None,
) -> list[Exhibit]:
    exhibits = []
    for trial in most_telling(trials, MAX_EXHIBITS):
        pair = pairs[trial.number - 1]
        band_hz = band or default_band(pair[0])
        before, after = (group.survey().within(*band_hz) for group in pair)
        exhibits.append(Exhibit(trial, before, after))
    return exhibits
