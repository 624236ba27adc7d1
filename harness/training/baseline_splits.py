"""Healthy comparisons made from a baseline's own repeats, with the drift that they cannot show."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice

import numpy as np

from harness.detection import Detector, Example, Survey, Truth
from harness.detectors.learning import needs_samples
from harness.judging import ask
from harness.measurement import Measurement, StoredMeasurements
from harness.training.thresholds import Unprepared, calibrated, small_sample_margin
from virtual_rig.progress import Progress
from virtual_rig.protocols import Drift
from virtual_rig.streams import stream

COMPARISONS = 100
COMPARISONS_OF_SAMPLES = 30
FOLDS = 10
MODE_DRIFT = 0.002
"""How far single resonances wander, as a fraction of their frequency."""
_MODE_KNOTS = 20
_RECORDS_KEPT = 20


def healthy_examples(survey: Survey, inspection_repeats: int) -> list[Example]:
    """Return one pass over the repeats, each part in turn playing the inspection."""
    if survey.repeats < 2:
        return []
    rng = stream(0, "baseline examples")
    held = min(inspection_repeats, survey.repeats // 2)
    parts = islice(_folds(survey, held, rng), min(survey.repeats // held, COMPARISONS))
    return [
        Example(survey.select(rest), drifted(survey.select(part), rng), Truth())
        for rest, part in parts
    ]


def calibrated_on_baseline(
    detector: Detector,
    survey: Survey,
    inspection_repeats: int,
    refit: Callable[[Survey], Detector] | None,
    progress: Progress,
) -> Detector:
    """Set a threshold from the scores of repeats that ``refit``, if there is one, was not given."""
    rng, survey = stream(0, "baseline splits"), _keeping_records(survey)
    comparisons = COMPARISONS_OF_SAMPLES if needs_samples(detector) else COMPARISONS
    held = min(inspection_repeats, survey.repeats // 2)
    size, folds = (max(held, survey.repeats // FOLDS), FOLDS) if refit else (held, comparisons)
    findings, undrifted = [], dict[frozenset[int], float | None]()
    for rest, part in islice(_folds(survey, size, rng), folds):
        baseline = survey.select(rest)
        judge = refit(baseline) if refit else detector
        for turn in range(comparisons // folds):
            chosen = np.roll(part, turn * held)[:held]
            inspection = survey.select(chosen)
            findings.append(ask(judge, baseline, drifted(inspection, rng)))
            if findings[-1].score is None:
                progress("Setting a threshold on the baseline", comparisons, comparisons)
                return judge if isinstance(judge, Unprepared) else calibrated(detector, findings)
            if len(undrifted) < comparisons // 3 and frozenset(chosen) not in undrifted:
                undrifted[frozenset(chosen)] = ask(judge, baseline, inspection).score
            progress("Setting a threshold on the baseline", len(findings), comparisons)
    # The drift is known, but the scatter's spread is only estimated, from these few repeats.
    scores = [score for score in undrifted.values() if score is not None]
    return calibrated(detector, findings, small_sample_margin(scores, survey.repeats))


def drifted(survey: Survey, rng: np.random.Generator) -> Survey:
    """Shift the resonances, all together and each on its own, and change each sensor's gain."""
    drift, frequency_hz = Drift(), survey.frequency_hz
    knots_hz = np.linspace(frequency_hz[0], frequency_hz[-1], _MODE_KNOTS)
    stretch = np.sqrt(1 + drift.modulus * rng.standard_normal())
    stretch += np.interp(frequency_hz, knots_hz, MODE_DRIFT * rng.standard_normal(_MODE_KNOTS))
    gain_db = np.sqrt(2) * drift.gain_db * rng.standard_normal((len(survey.sensors), 1))
    place = np.interp(frequency_hz / stretch, frequency_hz, np.arange(len(frequency_hz)))
    # Move whole lines and add the mean's slope for the rest: interpolating would smooth scatter.
    nearest = np.rint(place).astype(int)
    level_db = survey.magnitude_db
    rest_db = gain_db + np.gradient(level_db, axis=-1)[:, nearest] * (place - nearest)
    change_db = rest_db + level_db[:, nearest] - level_db
    records = [
        partial(_filtered, survey, number, change_db) for number in range(len(survey.measurements))
    ]
    return replace(
        survey,
        h=survey.h[..., nearest] * 10 ** (rest_db / 20),
        measurements=StoredMeasurements(records) if records else (),
    )


def _filtered(survey: Survey, number: int, change_db: np.ndarray) -> Measurement:
    import scipy.fft

    record = survey.measurements[number]
    count = record.responses.shape[1]
    size = scipy.fft.next_fast_len(count, real=True)
    at_hz = scipy.fft.rfftfreq(size, 1 / record.rate_hz)
    spectra = scipy.fft.rfft(record.responses, size)
    for spectrum, gain in zip(spectra, 10 ** (change_db / 20), strict=True):
        spectrum *= np.interp(at_hz, survey.frequency_hz, gain)
    return replace(record, responses=scipy.fft.irfft(spectra, size)[:, :count])


def _keeping_records(survey: Survey) -> Survey:
    """Every split would otherwise read the files again."""
    if not survey.measurements:
        return survey
    load = lru_cache(_RECORDS_KEPT)(survey.measurements.__getitem__)
    loaders = [partial(load, number) for number in range(survey.repeats)]
    return replace(survey, measurements=StoredMeasurements(loaders))


def _folds(
    survey: Survey, size: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    # Sorted by content, so that the order of the files does not matter.
    order = np.argsort(survey.repeats_db.sum(axis=(1, 2)))
    while True:
        order = rng.permutation(order)
        for _ in range(survey.repeats // size):
            order = np.roll(order, size)
            yield order[size:], order[:size]
