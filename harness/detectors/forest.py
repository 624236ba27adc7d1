"""A random forest on eleven features, after Arcaro (2025), section 5.2."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from harness.detectors.classifier import FeatureClassifier, Prediction
from harness.detectors.differences import Samples
from harness.detectors.learning import State
from virtual_rig.canister.damage import SEVERITIES
from virtual_rig.progress import Progress

_MAX_DEPTH = 30


@dataclass
class ForestDetector(FeatureClassifier):
    """scikit-learn grows the trees. They are kept as one table of nodes, which needs no pickle."""

    trees: Annotated[int, Field(ge=1, le=2000)] = 9
    depth: Annotated[int, Field(ge=1, le=_MAX_DEPTH)] = 5

    blind_spots: ClassVar[str] = (
        "On simulated canisters with drift it misses nearly all slight damage and most single "
        "missing assemblies. It gives no place."
    )

    def _learn(self, seen: Samples, held: Samples, progress: Progress) -> State:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(self.trees, max_depth=self.depth, random_state=0)
        forest.fit(self._learn_features(seen), seen.severity)
        trees = [estimator.tree_ for estimator in forest.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        children = []
        for root, tree in zip(roots, trees, strict=True):
            both = np.column_stack([tree.children_left, tree.children_right])
            children.append(root + np.where(both < 0, np.arange(len(both))[:, None], both))
        shares = np.concatenate([tree.value[:, 0] for tree in trees])
        return {
            "roots": roots,
            "children": np.concatenate(children),  # A leaf leads to itself.
            "feature": np.concatenate([np.maximum(tree.feature, 0) for tree in trees]),
            "split": np.concatenate([tree.threshold for tree in trees]),
            "shares": shares @ np.eye(len(SEVERITIES))[forest.classes_],
            "importance": forest.feature_importances_,
        }

    def predict(self, change_db: np.ndarray) -> Prediction:
        values, state = self._scaled_features(change_db), self.state
        node = np.tile(state["roots"], (len(values), 1))
        for _ in range(_MAX_DEPTH):
            goes_right = (
                np.take_along_axis(values, state["feature"][node], 1) > state["split"][node]
            )
            node = state["children"][node, goes_right.astype(int)]
        return Prediction(state["shares"][node].mean(axis=1))
