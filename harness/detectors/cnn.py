"""A convolutional network for severity and quarter, after Arcaro (2025), section 5.3."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PositiveFloat
from scipy.special import softmax

from harness.detectors.classifier import Classifier, Count, Prediction
from harness.detectors.differences import Place, Samples
from harness.detectors.features import median_of_three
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
from virtual_rig.streams import stream

KERNEL, POOL, DROPOUT = 3, 2, 0.1
_PUBLISHED_LINES = 439
QUANTILES = np.arange(0.05, 1, 0.1)


@dataclass
class CnnDetector(Classifier):
    """``passes`` with dropout left on show how unsure it is. They do not change its answer."""

    epochs: Count = 200
    rate: PositiveFloat | None = None
    passes: Annotated[int, Field(ge=0, le=10_000)] = 1000

    place: ClassVar[Place] = "quarter"
    default_samples: ClassVar[int] = 2000
    needs_torch: ClassVar[bool] = True
    blind_spots: ClassVar[str] = (
        "On simulated canisters with drift it misses nearly all slight damage and most single "
        "missing assemblies. Its severity is often wrong."
    )

    def _learn(self, seen: Samples, held: Samples, progress: Progress) -> State:
        positions = _inputs(seen.change_db[:1]).shape[1] // (KERNEL * POOL) ** 2
        layers = {
            "first": (KERNEL, 8),
            "second": (8 * KERNEL, 16),
            "wide": (16 * positions, 64),
            "narrow": (64, 16),
            "severity": (16, len(SEVERITIES)),
            "place": (16, 2),
        }
        seen_batch, held_batch = (
            (_inputs(part.change_db), [part.severity, part.quarter]) for part in (seen, held)
        )
        schedule = Schedule(
            "Training cnn",
            self.epochs,
            self.rate or default_rate(len(seen)),
            decay=1e-5,
            dropout=DROPOUT,
        )
        return train_network(_forward, layers, schedule, seen_batch, held_batch, progress)

    def predict(self, change_db: np.ndarray) -> Prediction:
        logits = _forward(self.state, _inputs(change_db), keep_all)
        severity, place = (softmax(task.astype(float), axis=-1) for task in logits)
        return Prediction(severity, place[:, 1])

    def _uncertainty(self, change_db: np.ndarray) -> dict[str, Any]:
        """Return QUANTILES over the passes of each sensor's mean probabilities."""
        if not self.passes:
            return {}
        damage, place = [], []
        for repeats_db in change_db.swapaxes(0, 1):
            rng = stream(0, "dropout")  # Every sensor meets the same thinned networks.

            def drop(values: np.ndarray, rng: np.random.Generator = rng) -> np.ndarray:
                kept = rng.random((self.passes, 1, values.shape[-1]), np.float32) >= DROPOUT
                return values * (kept / np.float32(1 - DROPOUT))

            logits = _forward(self.state, _inputs(repeats_db), drop)
            severity, quarter = (
                softmax(task, axis=-1).mean(axis=1, dtype=float) for task in logits
            )
            damage.append(np.quantile(1 - severity[:, 0], QUANTILES).round(3).tolist())
            place.append(np.quantile(quarter[:, 1], QUANTILES).round(3).tolist())
        return {
            "dropout": {"damage": damage, **({"place": place} if self.state["locates"] else {})}
        }


def _inputs(change_db: np.ndarray) -> np.ndarray:
    """Average much finer lines down to about the published number, which bounds the network."""
    samples, lines = change_db.shape
    group = max(1, lines // _PUBLISHED_LINES)
    grouped = change_db[:, : lines - lines % group].reshape(samples, lines // group, group)
    return median_of_three(grouped.mean(axis=-1))


def _forward(weights: Weights, change_db: Array, drop: Dropout) -> list[Array]:
    maps = _convolve(weights, "second", _convolve(weights, "first", change_db[..., None]))
    flat = maps.reshape(len(maps), maps.shape[1] * maps.shape[2])
    shared = drop(relu(dense(weights, "narrow", drop(relu(dense(weights, "wide", flat))))))
    return [dense(weights, "severity", shared), dense(weights, "place", shared)]


def _convolve(weights: Weights, layer: str, maps: Array) -> Array:
    """Convolve, rectify and max-pool (sample, position, channel).

    The stride equals the kernel, so the convolution is a dense layer on each group of positions.
    """
    samples, length, channels = maps.shape
    pooled = length // (KERNEL * POOL)
    groups = maps[:, : pooled * KERNEL * POOL].reshape(samples, pooled, POOL, KERNEL * channels)
    even, odd = (groups[:, :, half] @ weights[f"{layer}.weight"] for half in range(POOL))
    return relu(even + relu(odd - even) + weights[f"{layer}.bias"])
