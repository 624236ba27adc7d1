"""The two pairs of generator and critic. Randomness comes from NumPy, alike on every device."""

import math
from abc import ABC, abstractmethod
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from harness.training.noise_gaussian import GaussianFit
from virtual_rig.noise.generators import (
    KNOT_LINES,
    bend,
    coloured,
    knot_inputs,
    knot_ramp,
    perceptron,
)

PUBLISHED_GENERATOR = (439, 200, 400)
PUBLISHED_CRITIC = (350, 150, 1)

CROP_LINES = 256
PATCH_LINES = 16
HIDDEN = 32
FREE_INPUTS = 4
ENVELOPE_TAPS = 12
MAX_LEADING = 8
REPEATS_PER_LEADING_SCORE = 24
POOL_VALUES = 2_000_000


class Game(nn.Module, ABC):
    """A generator, its critic and the rows that they are trained on."""

    generator: nn.ParameterDict
    critic: nn.ParameterDict
    rows: int
    scores = 0
    """How many columns at the start of a sample are scores; the rest are lines."""

    @abstractmethod
    def real(self, rows: np.ndarray, rng: np.random.Generator) -> Tensor: ...

    @abstractmethod
    def fake(self, n: int, rng: np.random.Generator) -> Tensor: ...

    @abstractmethod
    def judge(self, samples: Tensor, rng: np.random.Generator) -> Tensor: ...

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.critic["bias0"].device)

    def normals(self, rng: np.random.Generator, *shape: int) -> Tensor:
        return self.tensor(rng.standard_normal(shape, dtype=np.float32))


class PublishedGame(Game):
    """Figure 6-7 of Arcaro (2025), with as many outputs as the data has lines."""

    def __init__(self, scatter_db: np.ndarray, dropout: float, rng: np.random.Generator) -> None:
        super().__init__()
        self.rows, lines = scatter_db.shape
        self.scatter_db = scatter_db
        self.dropout = dropout
        self.generator = _parameters(_layers(rng, *PUBLISHED_GENERATOR, lines))
        self.critic = _parameters(_layers(rng, lines, *PUBLISHED_CRITIC))

    def real(self, rows: np.ndarray, rng: np.random.Generator) -> Tensor:
        return self.tensor(self.scatter_db[rows])

    def fake(self, n: int, rng: np.random.Generator) -> Tensor:
        return self._run(self.generator, self.normals(rng, n, PUBLISHED_GENERATOR[0]), rng)

    def judge(self, samples: Tensor, rng: np.random.Generator) -> Tensor:
        return self._run(self.critic, samples, rng)

    def _run(self, network: nn.ParameterDict, x: Tensor, rng: np.random.Generator) -> Tensor:
        shapes = ((len(x), len(network[name])) for name in ("bias0", "bias1"))
        first, second = (
            self.tensor(rng.random(shape, np.float32) >= self.dropout) / (1 - self.dropout)
            for shape in shapes
        )
        return perceptron(dict(network), x, (first, second))


class LayeredGame(Game):
    """The default. It starts as the Gaussian fit and learns only what is not Gaussian.

    The critic sees the scores and a random crop of the remainder, and treats all places in the crop
    alike. So it cannot learn repeats by heart, and a step costs the same for any number of lines.
    """

    def __init__(self, fit: GaussianFit, rng: np.random.Generator) -> None:
        super().__init__()
        self.fit = fit
        self.rows, self.scores = fit.scores.shape
        self.leading = min(self.scores, MAX_LEADING, self.rows // REPEATS_PER_LEADING_SCORE)
        lines, stride = fit.remainder.shape[1], int(fit.weights["stride"])
        self.patch = min(PATCH_LINES, lines)
        self.crop = stride * np.arange(min(CROP_LINES, lines // self.patch * self.patch))
        white = rng.standard_normal((POOL_VALUES // lines, fit.weights["colour"].shape[1]))
        self.gaussian = coloured(fit.weights, white).astype(np.float32)

        generator = _layers(rng, self.leading + FREE_INPUTS, HIDDEN, HIDDEN, self.leading + 2)
        generator["weight0"] *= 2
        generator["weight1"] *= 2
        generator["weight2"] *= 0.1
        generator["bias2"] *= 0
        generator["envelope_taps"] = 0.03 * np.hanning(ENVELOPE_TAPS + 2)[1:-1]
        generator["cubic"] = np.array([0, 1e-3])
        self.generator = _parameters(generator)
        critic = _layers(rng, self.leading + 1 + HIDDEN + 6, 2 * HIDDEN, HIDDEN, 1)
        patches = _layers(rng, self.patch + 1, HIDDEN)
        self.critic = _parameters(critic | {f"patch_{name}": patches[name] for name in patches})

    def real(self, rows: np.ndarray, rng: np.random.Generator) -> Tensor:
        crops = self._crops(self.fit.remainder, rows, rng)
        return torch.cat([self.tensor(self.fit.scores[rows]), crops], dim=1)

    def fake(self, n: int, rng: np.random.Generator) -> Tensor:
        weights = dict(self.generator)
        scores, remainder = bend(
            torch,
            weights,
            self.normals(rng, n, self.scores + FREE_INPUTS),
            self.normals(rng, n, knot_inputs(weights, len(self.crop), KNOT_LINES)),
            self._crops(self.gaussian, rng.integers(len(self.gaussian), size=n), rng),
            self.tensor(knot_ramp(KNOT_LINES)),
        )
        # The level is set exactly afterwards, so the generator need not chase it.
        return torch.cat([scores, remainder * remainder.square().mean().rsqrt()], dim=1)

    def judge(self, samples: Tensor, rng: np.random.Generator) -> Tensor:
        critic = dict(self.critic)
        others, lines = samples[:, self.leading : self.scores], samples[:, self.scores :]
        patches = lines.reshape(len(lines), -1, self.patch)
        patches = torch.cat([patches, _length(patches)], dim=2)
        local = (patches @ critic["patch_weight0"] + critic["patch_bias0"]).relu()
        size = lines.abs()
        tails = [
            size,
            (size - 1).relu(),
            (size - 2).relu(),
            (size - 3.5).relu(),
            (lines - 1).relu(),
        ]
        # Sums are scaled by the root of their count, which gives each feature a slope near 1.
        features = [
            samples[:, : self.leading],
            _length(others) - math.sqrt(others.shape[1]),
            _length(lines) - math.sqrt(lines.shape[1]),
            local.sum(dim=1) / math.sqrt(local.shape[1]),
            torch.stack([tail.sum(dim=1) for tail in tails], dim=1) / math.sqrt(lines.shape[1]),
        ]
        return perceptron(critic, torch.cat(features, dim=1))

    def _crops(self, source: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> Tensor:
        first = rng.integers(source.shape[1] - self.crop[-1], size=(len(rows), 1))
        return self.tensor(source[rows[:, None], first + self.crop])


def _length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(dim=-1, keepdim=True) + 1e-4).sqrt()


def _layers(rng: np.random.Generator, *widths: int) -> dict[str, np.ndarray]:
    """Return dense layers that start as torch's own would."""
    weights = {}
    for layer, (inputs, outputs) in enumerate(pairwise(widths)):
        bound = 1 / math.sqrt(inputs)
        weights[f"weight{layer}"] = rng.uniform(-bound, bound, (inputs, outputs))
        weights[f"bias{layer}"] = rng.uniform(-bound, bound, outputs)
    return weights


def _parameters(weights: dict[str, np.ndarray]) -> nn.ParameterDict:
    return nn.ParameterDict(
        {name: torch.tensor(values, dtype=torch.float32) for name, values in weights.items()}
    )
