"""Gaussian naive Bayes on eleven features, after Arcaro (2025), section 5.2."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from harness.detectors.classifier import FeatureClassifier, Prediction
from harness.detectors.differences import Samples
from harness.detectors.learning import State
from virtual_rig.canister.damage import SEVERITIES
from virtual_rig.progress import Progress


@dataclass
class BayesDetector(FeatureClassifier):
    blind_spots: ClassVar[str] = (
        "On simulated canisters with drift it misses nearly all slight damage and single missing "
        "assemblies, and one in four blocks of four. It gives no place."
    )

    def _learn(self, seen: Samples, held: Samples, progress: Progress) -> State:
        from sklearn.naive_bayes import GaussianNB

        model = GaussianNB().fit(self._learn_features(seen).astype(float), seen.severity)
        return {
            "classes": model.classes_,
            "prior": model.class_prior_,
            "mean": model.theta_,
            "variance": model.var_,
        }

    def _pool(self, damage: np.ndarray) -> float:
        """Take the mean: under drift, some sensor of a healthy canister is often quite certain."""
        return damage.mean()

    def predict(self, change_db: np.ndarray) -> Prediction:
        state = self.state
        apart = self._scaled_features(change_db)[:, None] - state["mean"]
        surprise = (apart**2 / state["variance"] + np.log(state["variance"])).sum(axis=-1) / 2
        probability = softmax(np.log(state["prior"]) - surprise, axis=1)
        return Prediction(probability @ np.eye(len(SEVERITIES))[state["classes"]])
