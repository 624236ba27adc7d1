"""How much likelier the change between two surveys is with a defect than without it.

The change is taken as the model's prediction, plus drift, plus noise. Drift is a sum of about
130 known patterns with Gaussian weights, which are integrated out.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.ndimage import uniform_filter1d

from harness.detectors.locator.prediction import Prediction
from harness.detectors.locator.reduction import Spectrum
from harness.detectors.locator.tuning import real_rows
from virtual_rig.protocols import Drift

DOUBT, DOUBT_PER_MISFIT = 0.6, 5.0
"""The error of a predicted pattern, as a share of its size, taken on each line by itself."""
DOUBT_AT_SENSOR = 0.1
"""The share of that variance which follows no pattern over the sensors."""
DEFECT_DOUBT = 0.3
"""A defect's signature is doubted less than the noses' drift, whose starting point is unknown."""
AMPLITUDE, AMPLITUDE_VARIANCE, AMPLITUDE_RANGE = 0.85, 0.04, (0.6, 1.1)
"""An imperfect model's signature matches only a part of the true one."""

# Standard deviations of drifts that a real rig has, whether or not the protocol does.
PHASE_DRIFT_RAD, FORCE_GAIN_DRIFT, DAMPING_RATIO_DRIFT = 0.003, 0.01, 0.0005
SHIFT_LEFT = 0.003
LINES_AT_ONCE = 32
BAND_LINES = 9
SIGNS = (
    "a difference across the band",
    "a difference at one sensor",
    "a difference in one narrow band",
    "more drift than the protocol allows",
)
"""The ways in which a change can be left unexplained."""

_ROOT_2 = np.float32(2**0.5)


@dataclass(frozen=True, eq=False)
class Change:
    """Inspection minus baseline, with all that could cause it in a sound canister."""

    difference: np.ndarray
    variance: np.ndarray
    patterns: np.ndarray
    """(line, sensor, pattern): one standard deviation of each drift, other than the noses'."""
    nose_drift: float
    doubt: np.ndarray
    """(line,), squared."""

    @classmethod
    def between(
        cls,
        baseline: Spectrum,
        inspection: Spectrum,
        by_position: np.ndarray,
        misfit: np.ndarray,
        drift: Drift,
    ) -> "Change":
        # Gains, stiffness and damping act on the measured curve, so need no model.
        h, slope = (baseline.h + inspection.h) / 2, (baseline.slope + inspection.slope) / 2
        each_sensor = [
            h * (2**0.5 * drift.gain_db * np.log(10) / 20),
            h * 1j * PHASE_DRIFT_RAD,
            *by_position * (drift.sensor_mm / 1e3 / 2**0.5),
        ]
        shared = [
            slope * max(SHIFT_LEFT, drift.modulus),
            slope * 1j * DAMPING_RATIO_DRIFT,
            h * FORCE_GAIN_DRIFT,
        ]
        alone = np.eye(h.shape[1], dtype="f4")
        patterns = [*(p.astype("c8")[..., None] * alone for p in each_sensor), np.stack(shared, 2)]
        return cls(
            inspection.h - baseline.h,
            baseline.variance + inspection.variance,
            np.concatenate(patterns, axis=2, dtype="c8"),
            drift.each_nose,
            (DOUBT**2 + (DOUBT_PER_MISFIT * misfit) ** 2).astype("f4"),
        )


class Likelihood:
    """The spread of a change about one prediction.

    Defects of the ``suspected`` kinds widen it where their signatures are large. They do so for
    all cells alike, so that the cell in hand is not favoured.
    """

    def __init__(self, change: Change, about: Prediction, suspected: Iterable[int] = ()) -> None:
        self._change, self._about = change, about
        loose = about.nose_compliance * np.float32(change.nose_drift)
        # The errors of several defects' signatures have one cause, so add up in step.
        defects = np.sum(abs(about.amounts[..., list(suspected)]), axis=2) ** 2 / max(len(loose), 1)
        unsure = about.directions * np.sqrt(loose**2 + DEFECT_DOUBT**2 * defects)[:, None]
        covariance = unsure @ unsure.conj().transpose(0, 2, 1)
        diagonal = np.einsum("lii->li", covariance)
        diagonal += DOUBT_AT_SENSOR * (diagonal + abs(DEFECT_DOUBT * about.change) ** 2)
        covariance *= change.doubt[:, None, None]
        diagonal += change.variance
        self._whiten = np.linalg.inv(np.linalg.cholesky(covariance)) * _ROOT_2
        self._patterns = self._whiten @ np.dstack([about.directions * loose, change.patterns])
        self._rows = real_rows(self._patterns.transpose(2, 0, 1))
        root = linalg.cholesky(self._rows @ self._rows.T + np.eye(len(self._rows)), lower=True)
        self._unmix = linalg.lapack.dtrtri(root, lower=True)[0].astype("f4")

    def evidence(self, given: Prediction) -> np.ndarray:
        """Return the (cell, kind) log likelihood ratio of one more defect than ``given``."""
        return evidence_of(*self.match(given), given)

    def match(self, given: Prediction) -> tuple[np.ndarray, np.ndarray]:
        """Return each signature's product with the change and with itself, drift aside."""
        residual, directions = self._residual(given), self._whiten @ given.directions
        against = np.dstack([self._patterns, residual])
        products = np.zeros((*given.amounts.shape[1:], against.shape[2]), "f4")
        for start in range(0, len(residual), LINES_AT_ONCE):
            lines = slice(start, start + LINES_AT_ONCE)
            along = directions[lines].conj().transpose(0, 2, 1) @ against[lines]
            amounts = given.amounts[lines].conj().transpose(1, 2, 0)
            products += (amounts @ along.transpose(1, 0, 2)).real
        as_drift = np.tensordot(products[..., :-1], self._unmix, (2, 1))
        overlap = products[..., -1] - as_drift @ self._as_drift(residual)
        energy = np.einsum("lc,lck->ck", np.sum(abs(directions) ** 2, 1), abs(given.amounts) ** 2)
        return overlap, np.maximum(energy - np.sum(as_drift**2, axis=2), 0)

    def products(self, changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return (line, sensor, n) changes' products with the measured one and with each other."""
        whitened = self._whiten @ np.dstack([changes, self._change.difference])
        rows = real_rows(whitened.transpose(2, 0, 1))
        as_drift = rows @ self._rows.T @ self._unmix.T
        products = rows @ rows.T - as_drift @ as_drift.T
        return products[-1, :-1], products[:-1, :-1]

    @cached_property
    def _fitted(self) -> tuple[np.ndarray, np.ndarray]:
        """The likeliest drift in standard deviations, and the squares of what it leaves."""
        residual = self._residual(self._about)
        drift = self._as_drift(residual) @ self._unmix
        left = residual - self._patterns @ drift
        # Whitening mixes the sensors; its transpose gives each its own share back.
        back = self._whiten.conj().transpose(0, 2, 1)
        own = abs(back @ left[..., None])[..., 0] ** 2 / np.sum(abs(back) ** 2, axis=2)
        return drift, own / 2

    @property
    def sensor_residuals(self) -> np.ndarray:
        """Each sensor's mean square that is left unexplained, in variances."""
        return self._fitted[1].mean(axis=0)

    @property
    def signs(self) -> np.ndarray:
        """A number for each of ``SIGNS``, which grows with what is left unexplained."""
        drift, squares = self._fitted
        in_band = uniform_filter1d(squares.mean(axis=1), BAND_LINES)
        return np.array(
            [squares.mean(), self.sensor_residuals.max(), in_band.max(), abs(drift).max()]
        )

    def _residual(self, given: Prediction) -> np.ndarray:
        return (self._whiten @ (self._change.difference - given.change)[..., None])[..., 0]

    def _as_drift(self, residual: np.ndarray) -> np.ndarray:
        return self._unmix @ (self._rows @ real_rows(residual[None])[0])


def evidence_of(overlap: np.ndarray, energy: np.ndarray, given: Prediction) -> np.ndarray:
    """Return the log likelihood ratio of each signature, whose size is somewhat uncertain."""
    size = (overlap + AMPLITUDE / AMPLITUDE_VARIANCE) / (energy + 1 / AMPLITUDE_VARIANCE)
    size = np.clip(size, *AMPLITUDE_RANGE)
    evidence = size * (overlap - size * energy / 2) - np.log1p(AMPLITUDE_VARIANCE * energy) / 2
    evidence -= (size - AMPLITUDE) ** 2 / (2 * AMPLITUDE_VARIANCE)
    return np.where(given.amounts.any(axis=0), evidence, -np.inf)
