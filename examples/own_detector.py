"""A detector of your own. From this folder:

canister-hil run four-missing --detector own_detector:WeightedChange
"""

import numpy as np

from harness import Finding


class WeightedChange:
    """Weigh the change at each frequency by how much it varies between healthy surveys."""

    threshold = None  # The harness sets it, for 1 % false calls.
    blind_spots = "It misses damage that changes the FRF no more than drift does."

    def fit(self, examples):
        healthy = [
            change_db(before, after) for before, after, truth in examples if not truth.damaged
        ]
        self.spread_db = np.sqrt(np.mean(np.square(healthy), axis=(0, 1)))

    def assess(self, baseline, inspection):
        weighted = change_db(baseline, inspection) / self.spread_db
        scores = np.sqrt(np.mean(weighted**2, axis=1))
        return Finding(
            damaged=None if self.threshold is None else scores.max() > self.threshold,
            score=scores.max(),
            threshold=self.threshold,
            sensor_scores=dict(zip(inspection.sensors, scores, strict=True)),
        )


def change_db(baseline, inspection):
    return baseline.magnitude_db - inspection.magnitude_db
