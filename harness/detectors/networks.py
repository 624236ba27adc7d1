"""Small networks, written once for NumPy and torch alike. Only training needs torch."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.detectors.differences import UNKNOWN
from harness.detectors.learning import State
from virtual_rig.errors import import_extra
from virtual_rig.progress import Progress
from virtual_rig.streams import stream

Array = Any
"""A NumPy array or a torch tensor."""
Weights = Mapping[str, Array]
Dropout = Callable[[Array], Array]
Forward = Callable[[Weights, Array, Dropout], Sequence[Array]]
"""Returns the logits of each task."""
Batch = tuple[np.ndarray, Sequence[np.ndarray]]
"""Inputs, and the labels of each task."""

_CURVE_POINTS = 50
_ENOUGH_SAMPLES = 1280


@dataclass(frozen=True)
class Schedule:
    """Adam's settings. ``label`` is for the progress bar."""

    label: str
    epochs: int
    rate: float
    decay: float
    dropout: float = 0.0
    batch: int = 32


def default_rate(samples: int) -> float:
    """Return the published 1e-4, or up to ten times that where few samples make few steps."""
    return 1e-4 * min(max(_ENOUGH_SAMPLES / samples, 1), 10)


def dense(weights: Weights, layer: str, inputs: Array) -> Array:
    return inputs @ weights[f"{layer}.weight"] + weights[f"{layer}.bias"]


def relu(values: Array) -> Array:
    return values.clip(min=0)


def keep_all(values: Array) -> Array:
    return values


def parameter_count(state: State) -> int:
    return sum(array.size for name, array in state.items() if name.endswith((".weight", ".bias")))


def train_network(
    forward: Forward,
    layers: Mapping[str, tuple[int, int]],
    schedule: Schedule,
    seen: Batch,
    held: Batch,
    progress: Progress,
) -> State:
    """Return the weights of (inputs, outputs) ``layers``, and the loss on both sets by epoch."""
    torch = import_extra("torch", extra="torch")
    rng = stream(0, "network")
    weights = {}
    for layer, (inputs, outputs) in layers.items():
        for part, shape in (("weight", (inputs, outputs)), ("bias", (outputs,))):
            start = rng.uniform(-1, 1, shape) / math.sqrt(inputs)  # As torch's own layers start.
            weights[f"{layer}.{part}"] = torch.tensor(
                start, dtype=torch.float32, requires_grad=True
            )
    adam = torch.optim.Adam(
        weights.values(), schedule.rate, weight_decay=schedule.decay, fused=True
    )

    def drop(values: Array) -> Array:
        kept = rng.random(values.shape, np.float32) >= schedule.dropout
        return values * torch.from_numpy(kept / np.float32(1 - schedule.dropout))

    def losses(batch: Batch, rows: np.ndarray | slice, dropout: Dropout) -> list[Array]:
        inputs, tasks = batch
        logits = forward(weights, torch.from_numpy(inputs[rows]), dropout)
        return [
            torch.nn.functional.cross_entropy(
                task, torch.from_numpy(labels[rows]), ignore_index=UNKNOWN, reduction="sum"
            )
            / max(len(task), 1)
            for task, labels in zip(logits, tasks, strict=True)
        ]

    epochs, curves, threads = [], [], torch.get_num_threads()
    torch.set_num_threads(1)  # Faster at this size, and the same weights on any machine.
    try:
        for epoch in range(1, schedule.epochs + 1):
            order = rng.permutation(len(seen[0]))
            for rows in np.split(order, range(schedule.batch, len(order), schedule.batch)):
                adam.zero_grad()
                torch.autograd.backward(losses(seen, rows, drop))
                adam.step()
            if epoch == 1 or epoch % math.ceil(schedule.epochs / _CURVE_POINTS) == 0:
                with torch.no_grad():
                    sets = [batch for batch in (seen, held) if len(batch[0])]
                    curves.append([losses(batch, slice(None), keep_all) for batch in sets])
                epochs.append(epoch)
            progress(schedule.label, epoch, schedule.epochs)
    finally:
        torch.set_num_threads(threads)
    state = {name: tensor.detach().numpy() for name, tensor in weights.items()}
    for task, curve in zip(("severity", "place"), np.array(curves).T, strict=False):
        state[f"{task}_loss"] = np.vstack([epochs, curve])
    return state
