"""A variational autoencoder of healthy changes, with a Gaussian mixture over its codes."""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from harness.detectors.learning import State
from harness.detectors.networks import Array, Weights, dense, relu
from harness.detectors.novelty import REACH, NoveltyDetector
from virtual_rig.errors import import_extra
from virtual_rig.streams import stream

_HIDDEN = 64
_RATE = 0.005
_MAX_COMPONENTS = 4
_CODES_PER_COMPONENT = 10


@dataclass
class VaeDetector(NoveltyDetector):
    """As ``novelty``, but the autoencoder decides how much of each pattern is healthy.

    A change's code is first moved into the nearest component of the mixture, so a change that is
    unlike the healthy ones in either way is left unexplained. Only training needs torch.
    """

    latent: Annotated[int, Field(ge=1, le=256)] = 64
    epochs: Annotated[int, Field(ge=1, le=100_000)] = 100

    needs_torch: ClassVar[bool] = True

    def _learn_amounts(self, amounts: np.ndarray) -> State:
        unit = self.state["spread"].max() or 1.0
        weights = _train(amounts / unit, unit, self.latent, self.epochs)
        codes, _ = _encode(weights, amounts / unit)
        return {**weights, **_mixture(codes), "unit": np.array(unit)}

    def _explained(self, amounts: np.ndarray) -> np.ndarray:
        centres, spreads, unit = (self.state[key] for key in ("centres", "spreads", "unit"))
        code, _ = _encode(self.state, amounts / unit)
        allowed = code.clip(centres - REACH * spreads, centres + REACH * spreads)
        nearest = np.square((code - centres) / spreads).sum(axis=1).argmin()
        return unit * _decode(self.state, allowed[nearest])


def _encode(weights: Weights, amounts: Array) -> tuple[Array, Array]:
    """Return the code's mean and log variance. The direct path carries what is simply linear."""
    hidden = relu(dense(weights, "encoder", amounts))
    mean = dense(weights, "direct_code", amounts) + dense(weights, "code", hidden)
    return mean, dense(weights, "log_variance", hidden)


def _decode(weights: Weights, code: Array) -> Array:
    hidden = relu(dense(weights, "decoder", code))
    return dense(weights, "direct_amounts", code) + dense(weights, "amounts", hidden)


def _train(amounts: np.ndarray, unit: float, latent: int, epochs: int) -> State:
    """Maximise the evidence lower bound. The scatter is 1 / ``unit`` in every pattern."""
    torch, rng, size = import_extra("torch", extra="torch"), stream(0, "vae"), amounts.shape[1]
    layers = {
        "encoder": (size, _HIDDEN),
        "code": (_HIDDEN, latent),
        "log_variance": (_HIDDEN, latent),
        "decoder": (latent, _HIDDEN),
        "amounts": (_HIDDEN, size),
        "direct_code": (size, latent),
        "direct_amounts": (latent, size),
    }
    start: State = {}
    for layer, shape in layers.items():
        start[f"{layer}.weight"] = 0.1 * rng.uniform(-1, 1, shape) / math.sqrt(shape[0])
        start[f"{layer}.bias"] = np.zeros(shape[1])
    # Start from the strongest patterns, which a few examples could not teach it.
    spread = np.sqrt(np.square(amounts).mean(axis=0)).clip(min=1 / unit)
    start["direct_code.weight"] = np.eye(size, latent) / spread[:, None]
    start["direct_amounts.weight"] = np.eye(latent, size) * spread
    start["log_variance.bias"][:size] = -2 * np.log(unit * spread[:latent])
    weights = {name: torch.tensor(array, requires_grad=True) for name, array in start.items()}
    adam, examples = torch.optim.Adam(weights.values(), _RATE, fused=True), torch.tensor(amounts)
    for _ in range(epochs):
        mean, log_variance = _encode(weights, examples)
        noise = torch.from_numpy(rng.standard_normal(mean.shape))
        rebuilt = _decode(weights, mean + noise * (log_variance / 2).exp())
        divergence = (mean.square() + log_variance.exp() - log_variance).sum()
        adam.zero_grad()
        ((unit * (rebuilt - examples)).square().sum() + divergence).backward()
        adam.step()
    return {name: tensor.detach().numpy() for name, tensor in weights.items()}


def _mixture(codes: np.ndarray) -> State:
    """Choose the number of components by the Bayesian information criterion."""
    from sklearn.mixture import GaussianMixture

    most = min(max(len(codes) // _CODES_PER_COMPONENT, 1), _MAX_COMPONENTS)
    fits = (
        GaussianMixture(count, covariance_type="diag", max_iter=1000, random_state=0).fit(codes)
        for count in range(1, most + 1)
    )
    best = min(fits, key=lambda fit: fit.bic(codes))
    return {"centres": best.means_, "spreads": np.sqrt(best.covariances_)}
