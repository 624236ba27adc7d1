"""A network of one hidden layer on eleven features, after Arcaro (2025), section 5.2."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat
from scipy.special import softmax

from harness.detectors.classifier import Count, FeatureClassifier, Prediction
from harness.detectors.differences import Samples
from harness.detectors.features import FEATURE_NAMES
from harness.detectors.learning import State
from harness.detectors.networks import (
    Array,
    Dropout,
    Schedule,
    Weights,
    default_rate,
    dense,
    keep_all,
    relu,
    train_network,
)
from virtual_rig.canister.damage import SEVERITIES
from virtual_rig.progress import Progress

_LAYERS = {"hidden": (len(FEATURE_NAMES), 8), "severity": (8, len(SEVERITIES))}


@dataclass
class AnnDetector(FeatureClassifier):
    epochs: Count = 400
    rate: PositiveFloat | None = None

    default_samples: ClassVar[int] = 1500
    needs_torch: ClassVar[bool] = True
    blind_spots: ClassVar[str] = (
        "On simulated canisters with drift it misses nearly all slight damage and most single "
        "missing assemblies. It gives no place."
    )

    def _learn(self, seen: Samples, held: Samples, progress: Progress) -> State:
        return train_network(
            _forward,
            _LAYERS,
            Schedule("Training ann", self.epochs, self.rate or default_rate(len(seen)), decay=1e-3),
            (self._learn_features(seen), [seen.severity]),
            (self._scaled_features(held.change_db), [held.severity]),
            progress,
        )

    def predict(self, change_db: np.ndarray) -> Prediction:
        (logits,) = _forward(self.state, self._scaled_features(change_db), keep_all)
        return Prediction(softmax(logits.astype(float), axis=-1))


def _forward(weights: Weights, features: Array, drop: Dropout) -> list[Array]:
    return [dense(weights, "severity", relu(dense(weights, "hidden", features)))]
