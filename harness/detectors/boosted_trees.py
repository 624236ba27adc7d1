"""XGBoost for severity and cell, after Arcaro (2025), section 6.4."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from harness.detectors.classifier import Classifier, Count, Prediction
from harness.detectors.differences import UNKNOWN, Place, Samples
from harness.detectors.learning import State
from virtual_rig.canister.damage import SEVERITIES
from virtual_rig.progress import Progress

if TYPE_CHECKING:
    from xgboost import Booster

_BINS = 32
_WATCHED_SHARE = 0.2


@dataclass
class XgboostDetector(Classifier):
    """One ensemble for each task, on every line of a sample.

    A task stops early after ``patience`` rounds without gain on a fifth of its training canisters,
    which it then does not learn from. With None, or with too few canisters to spare a fifth, it
    takes them all, for all of ``trees`` rounds.
    """

    trees: Count = 800
    depth: Annotated[int, Field(ge=1, le=20)] = 6
    rate: Annotated[float, Field(gt=0, le=1)] = 0.1
    patience: Count | None = 20

    place: ClassVar[Place] = "cell"
    default_samples: ClassVar[int] = 6000
    blind_spots: ClassVar[str] = (
        "On simulated canisters with drift it misses nearly all slight damage and most single "
        "missing assemblies. It can name only cells that have a sensor."
    )

    def _learn(self, seen: Samples, held: Samples, progress: Progress) -> State:
        parts, patience = seen.split(_WATCHED_SHARE), self.patience
        if not patience or set(parts[1].severity) != set(seen.severity):
            parts, patience = (seen, held), None
        boost = partial(self._boost, patience, progress)
        objective = {"objective": "multi:softprob", "num_class": len(SEVERITIES)}
        state = boost("severity", objective, [(p, p.severity) for p in parts])
        if self.state["locates"]:
            known = [part[part.cell != UNKNOWN] for part in parts]
            binary = {"objective": "binary:logistic", "base_score": 0.5}
            state |= boost("place", binary, [(p, p.cell) for p in known])
        return state

    def _boost(
        self,
        patience: int | None,
        progress: Progress,
        task: str,
        objective: dict[str, Any],
        parts: list[tuple[Samples, np.ndarray]],
    ) -> State:
        import xgboost

        title, rounds = f"Training xgboost for {task}", self.trees

        class Report(xgboost.callback.TrainingCallback):
            def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
                progress(title, epoch + 1, rounds)
                return False

        tables: list[Any] = []
        for part, labels in parts:
            if len(part):
                first = tables[0] if tables else None
                tables += [
                    xgboost.QuantileDMatrix(part.change_db, labels, max_bin=_BINS, ref=first)
                ]
        log: dict[str, dict[str, Any]] = {}
        booster = xgboost.train(
            objective | {"eta": self.rate, "max_depth": self.depth, "max_bin": _BINS},
            tables[0],
            rounds,
            evals=list(zip(tables, ("seen", "held"), strict=False)),
            early_stopping_rounds=patience if len(tables) > 1 else None,
            evals_result=log,
            verbose_eval=False,
            callbacks=[Report()],
        )
        progress(title, rounds, rounds)
        curves = [loss for losses in log.values() for loss in losses.values()]
        return {
            f"{task}_trees": np.frombuffer(booster.save_raw("ubj"), np.uint8),
            f"{task}_loss": np.vstack([np.arange(1, len(curves[0]) + 1), curves]),
        }

    def predict(self, change_db: np.ndarray) -> Prediction:
        return Prediction(
            *(
                _load(self.state[name].tobytes()).inplace_predict(change_db)
                for name in ("severity_trees", "place_trees")
                if name in self.state
            )
        )


@lru_cache(maxsize=8)
def _load(packed: bytes) -> "Booster":
    from xgboost import Booster

    return Booster({"nthread": 1}, model_file=bytearray(packed))
