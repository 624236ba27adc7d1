"""Nearest neighbours among principal components, after Arcaro (2025), section 5.3."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from harness.detectors.classifier import Classifier, Count, Prediction
from harness.detectors.differences import UNKNOWN, Place, Samples
from harness.detectors.features import fit_scaling, median_of_three, standardised
from harness.detectors.learning import State
from virtual_rig.canister.damage import SEVERITIES
from virtual_rig.progress import Progress

_TIE_BREAK = 1e-3


@dataclass
class KnnDetector(Classifier):
    """The same neighbours vote on the severity and on whether the sensor's quarter is damaged."""

    neighbours: Count = 3
    components: Count = 15

    place: ClassVar[Place] = "quarter"
    blind_spots: ClassVar[str] = (
        "On simulated canisters with drift it misses nearly all slight damage and about half of "
        "single missing assemblies. Its severity is often wrong."
    )

    def _learn(self, seen: Samples, held: Samples, progress: Progress) -> State:
        from sklearn.decomposition import PCA

        filtered = median_of_three(seen.change_db)
        scaling = fit_scaling(filtered)
        values = standardised(filtered, scaling)
        pca = PCA(min(self.components, *values.shape), random_state=0).fit(values)
        return scaling | {
            "axes": pca.components_,
            "explained": pca.explained_variance_ratio_,
            "points": values @ pca.components_.T,
            "points_severity": seen.severity.astype(np.int8),
            "points_quarter": seen.quarter.astype(np.int8),
        }

    def predict(self, change_db: np.ndarray) -> Prediction:
        from scipy.spatial import KDTree

        state = self.state
        points = standardised(median_of_three(change_db), state) @ state["axes"].T
        ranks = np.arange(min(self.neighbours, len(state["points"])))
        _, nearest = KDTree(state["points"], balanced_tree=False).query(points, ranks + 1)
        # The nearest wins a tie, which would otherwise go to the first class: no damage.
        weights = 1 + _TIE_BREAK * (ranks == 0)
        weights /= weights.sum()
        severity = weights @ np.eye(len(SEVERITIES))[state["points_severity"][nearest]]
        quarter = state["points_quarter"][nearest]
        known = np.maximum((quarter != UNKNOWN) @ weights, _TIE_BREAK)
        return Prediction(severity, (quarter == 1) @ weights / known)
