"""Add sensors one at a time, each under the cell where it best tells the defects apart.

It uses the nominal model alone, with the drift, the noise and the doubts that the locator allows.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from harness.detectors.locator.evidence import Change, Likelihood
from harness.detectors.locator.prediction import KINDS, BuiltPredictor
from harness.detectors.locator.reduction import Spectrum, choose_lines
from harness.detectors.locator.structure import Structure
from harness.detectors.locator.tuning import Tuner
from virtual_rig.canister.damage import Mode
from virtual_rig.canister.drawings import BuiltDrawings
from virtual_rig.canister.model import LINE_SPACING_HZ
from virtual_rig.canister.store import find_host
from virtual_rig.progress import Progress
from virtual_rig.protocols import Drift

SOUGHT: tuple[tuple[Mode, int], ...] = (("missing_assembly", 1), ("missing_rods", 3))
SCATTER = 0.03
"""The relative noise of a line of the default survey."""
MISFIT, WORST_MISFIT, FREQUENCY_ERROR, NOSE_SPREAD = 0.05, 0.7, 0.005, 0.12
SIGNATURE_ERROR = 0.15
"""The share of a signature by which the truth may lean towards a rival's."""
NEEDED_SIZE = 6.0
"""In standard deviations, for a signature to pass the threshold."""


def choose_cells(
    drawings: BuiltDrawings, count: int, allowed: Sequence[str], progress: Progress
) -> list[str]:
    """Return cells in order of choice, so that the first few are a good layout too."""
    confusion = _Confusion(drawings, allowed, progress)
    chosen: list[int] = []
    while len(chosen) < count:
        free = [index for index in range(len(allowed)) if index not in chosen]
        chosen.append(min(free, key=lambda index: confusion.of([*chosen, index])))
        progress("Choosing places", len(chosen), count)
    return [allowed[index] for index in chosen]


class _Confusion:
    """How often a layout is expected to miss a defect or take it for one in another cell."""

    def __init__(self, drawings: BuiltDrawings, cells: Sequence[str], progress: Progress) -> None:
        top_hz = drawings.max_frequency_hz
        lines_hz = choose_lines(np.arange(0, top_hz, LINE_SPACING_HZ), top_hz)
        host = find_host(drawings.design, drawings.folders, progress)
        structure = Structure(drawings.design, host, drawings.layout.positions_m(cells))
        tuner = Tuner(structure, Spectrum(lines_hz, *np.empty((3, 0))))
        predictor = BuiltPredictor(structure, tuner.tuning(np.zeros(len(tuner.spread))))
        self._sound, self._by_position = predictor.predict({}), predictor.by_position
        self._kinds = [KINDS.index(kind) for kind in SOUGHT]

        h, sound = predictor.healthy, self._sound
        slope = np.gradient(h, np.log(lines_hz), axis=0).astype("c8")
        self._spectrum = Spectrum(
            lines_hz, h, slope, abs(SCATTER * h) ** 2 + abs(1e-4 * slope) ** 2
        )
        by_noses = np.sum(abs(NOSE_SPREAD * sound.directions * sound.nose_compliance) ** 2, axis=2)
        astray = np.median((by_noses + abs(FREQUENCY_ERROR * slope) ** 2) / abs(h) ** 2, axis=1)
        self._misfit = np.minimum(np.sqrt(MISFIT**2 + astray), WORST_MISFIT)

    def of(self, sensors: list[int]) -> float:
        whole, sound = self._spectrum, self._sound
        parts = (part[:, sensors] for part in (whole.h, whole.slope, whole.variance))
        spectrum = Spectrum(whole.frequency_hz, *parts)
        sound = replace(
            sound, change=sound.change[:, sensors], directions=sound.directions[:, sensors]
        )
        by_position = self._by_position[..., sensors]
        change = Change.between(spectrum, spectrum, by_position, self._misfit, Drift())
        likelihood = Likelihood(change, sound, self._kinds[:1])
        signatures = (sound.directions * sound.amounts[:, None, :, kind] for kind in self._kinds)
        return sum(_chance_of_error(likelihood.products(each)[1]) for each in signatures)


def _chance_of_error(gram: np.ndarray) -> float:
    energy = np.maximum(gram.diagonal(), 0)[:, None]
    distance = np.sqrt(np.maximum(energy + energy.T - 2 * gram, 0))
    mistaken = ndtr(-distance / 2 / np.sqrt(2 + SIGNATURE_ERROR**2 * energy))
    np.fill_diagonal(mistaken, 0)
    odds = mistaken.sum(axis=1) + 2 * ndtr((NEEDED_SIZE - np.sqrt(energy[:, 0])) / 2)
    return float(np.log1p(odds).mean())
