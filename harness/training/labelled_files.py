"""The measurements behind a table of labels: read once, checked, and on one set of lines."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from harness.detection import Survey
from harness.detectors.learning import find_lines
from harness.ingest import ReadOptions, read_groups
from harness.training.for_files import default_band
from harness.training.label_table import Row
from harness.validity import check_survey
from virtual_rig.errors import InputError
from virtual_rig.progress import Progress


@dataclass(frozen=True)
class LabelledSurvey:
    """``baseline`` is None for a row that names none."""

    row: Row
    inspection: Survey
    baseline: Survey | None


@dataclass
class SurveyReader:
    """``band_hz``, if None, becomes the driven band of the first files that are read."""

    options: ReadOptions
    band_hz: tuple[float, float] | None
    _surveys: dict[str, Survey] = field(default_factory=dict, init=False)

    def read(self, *paths: str) -> Survey:
        """Return the repeats of one survey, refusing any that is invalid or on other lines."""
        if (name := ", ".join(paths)) in self._surveys:
            return self._surveys[name]
        group, *others = read_groups(paths, self.options)
        if others:
            raise InputError(f"{name} holds several surveys; name one, as in {group.name}")
        self.band_hz = self.band_hz or default_band(group)
        survey = group.survey().within(*self.band_hz)
        known = [problem for _, repeat in group.repeats for problem in repeat.problems]
        if problems := known or check_survey(survey):
            raise InputError(f"{name} is not a valid measurement to learn from: {problems[0]}")
        lines_hz = next(iter(self._surveys.values()), survey).frequency_hz
        try:
            find_lines(lines_hz, survey.frequency_hz)
            find_lines(survey.frequency_hz, lines_hz)
        except InputError:
            raise InputError(
                f"{name} has other frequency lines than {next(iter(self._surveys))}; "
                "all must share their rate and window, and cover the band"
            ) from None
        return self._surveys.setdefault(name, replace(survey, frequency_hz=lines_hz))


def read_labelled(
    rows: Sequence[Row], reader: SurveyReader, progress: Progress
) -> list[LabelledSurvey]:
    surveys: list[LabelledSurvey] = []
    first_row_of: dict[bytes, Row] = {}
    for row in rows:
        try:
            inspection = reader.read(row.file)
            if row.baseline:
                baseline = reader.read(row.baseline)
                inspection = _in_order_of(baseline, inspection)
                if _fingerprints(baseline) & _fingerprints(inspection):
                    raise InputError("a measurement is in both the file and its baseline")
            else:
                baseline = None
                first = next((s.inspection for s in surveys if s.baseline is None), inspection)
                inspection = _in_order_of(first, inspection)
            for fingerprint in _fingerprints(inspection):
                if (earlier := first_row_of.setdefault(fingerprint, row)) is not row:
                    raise InputError(f"it repeats a measurement of {earlier.where}")
        except InputError as error:
            raise InputError(f"{row.where}: {error}") from None
        surveys.append(LabelledSurvey(row, inspection, baseline))
        progress("Reading the labelled files", len(surveys), len(rows))
    return surveys


def _fingerprints(survey: Survey) -> set[bytes]:
    return {hashlib.sha256(h.tobytes()).digest() for h in survey.h}


def _in_order_of(baseline: Survey, survey: Survey) -> Survey:
    if baseline.sensors == survey.sensors or len(baseline.sensors) == len(survey.sensors) == 1:
        return survey
    if sorted(baseline.sensors) != sorted(survey.sensors):
        raise InputError(
            f"its sensors are {', '.join(survey.sensors)}, but its baseline's are "
            f"{', '.join(baseline.sensors)}; give it a baseline with the same ones"
        )
    order = [survey.sensors.index(sensor) for sensor in baseline.sensors]
    positions_m = None if survey.positions_m is None else survey.positions_m[order]
    return Survey(
        baseline.sensors, survey.frequency_hz, survey.h[:, order], None, positions_m, survey.layout
    )
