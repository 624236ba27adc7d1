"""The generator networks. ``xp`` is NumPy on the rig and torch in training: one code for both.

Every draw is a fixed function of one row of standard normals, so a draw does not depend on how
many others are made with it.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import scipy.fft
import scipy.special

Weights = Mapping[str, Any]
Streams = Sequence[np.random.Generator]

KNOT_LINES = 8
LOG_GAIN_LIMIT = 2.5


def perceptron(weights: Weights, x: Any, masks: tuple[Any, Any] = (1, 1)) -> Any:
    """Two hidden ReLU layers, each times its dropout mask, then a linear one."""
    for layer, mask in enumerate(masks):
        x = (x @ weights[f"weight{layer}"] + weights[f"bias{layer}"]).clip(min=0) * mask
    return x @ weights["weight2"] + weights["bias2"]


def knot_inputs(weights: Weights, lines: int, knot_lines: int) -> int:
    """Return how many normals the envelope of so many lines takes."""
    return math.ceil(lines / knot_lines) + len(weights["envelope_taps"])


def bend(
    xp: Any, weights: Weights, latent: Any, knot_noise: Any, gaussian: Any, ramp: Any
) -> tuple[Any, Any]:
    """Turn Gaussian inputs into scores of the shared shapes, and a remainder on the lines.

    The perceptron moves the leading scores and sets the level of each draw. The envelope makes
    bursts at random places, and a cubic gives single lines their skew and tails.
    """
    leading = len(weights["bias2"]) - 2
    inputs = len(weights["weight0"])
    output = perceptron(weights, latent[:, :inputs])
    first = latent[:, :leading] + output[:, 2:]
    others = latent[:, inputs:] * _gain(xp, output[:, :1])

    taps = weights["envelope_taps"]
    count = knot_noise.shape[1] - len(taps) + 1
    bursts = sum(taps[tap] * knot_noise[:, tap : tap + count] for tap in range(len(taps)))
    knots = _gain(xp, bursts + output[:, 1:2])
    ends = xp.stack([knots[:, :-1], knots[:, 1:]], axis=-1).reshape(-1, 2)
    envelope = (ends @ ramp).reshape(len(knots), -1)[:, : gaussian.shape[1]]

    skew, tail = weights["cubic"][0], abs(weights["cubic"][1])
    remainder = ((tail * gaussian + skew) * gaussian + 1) * gaussian - skew
    return xp.concatenate([first, others], axis=1), remainder * envelope


def knot_ramp(knot_lines: int) -> np.ndarray:
    """Return the (2, line) weights that interpolate between two knots."""
    rising = np.arange(knot_lines, dtype=np.float32) / knot_lines
    return np.stack([1 - rising, rising])


def _gain(xp: Any, log_gain: Any) -> Any:
    return xp.exp(LOG_GAIN_LIMIT * xp.tanh(log_gain / LOG_GAIN_LIMIT))


def coloured(weights: Weights, white: np.ndarray) -> np.ndarray:
    """Return correlated Gaussian lines: a smooth and a rough part, mixed anew at each line."""
    smooth, rough = (
        scipy.fft.idct(white * colour, norm="ortho", overwrite_x=True)[:, : len(share)] * share
        for colour, share in zip(weights["colour"], weights["share"], strict=True)
    )
    smooth += rough
    return smooth


def layered_parts(weights: Weights, n: int, rngs: Streams) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores (draw, shape) and remainder (draw, line) of ``n`` draws a stream."""
    knot_lines = KNOT_LINES * int(weights["stride"])
    free_inputs = len(weights["weight0"]) - (len(weights["bias2"]) - 2)
    latent, knot_noise, white = _normals(
        rngs,
        n,
        len(weights["shapes"]) + free_inputs,
        knot_inputs(weights, len(weights["offset"]), knot_lines),
        weights["colour"].shape[1],
    )
    return bend(np, weights, latent, knot_noise, coloured(weights, white), knot_ramp(knot_lines))


def draw_layered(weights: Weights, n: int, rngs: Streams) -> np.ndarray:
    """Shapes that span the band, plus a local remainder."""
    scores, remainder = layered_parts(weights, n, rngs)
    remainder *= weights["spread"]
    remainder += scores @ weights["shapes"]
    remainder -= weights["offset"]
    remainder *= weights["scale"]
    return remainder


def draw_published(weights: Weights, n: int, rngs: Streams) -> np.ndarray:
    """The network of Arcaro (2025), figure 6-7. Dropout stays on, as the critic saw it."""
    latent, *units = _normals(rngs, n, *(len(weights[f"weight{layer}"]) for layer in range(3)))
    dropout = weights["dropout"]
    first, second = ((unit > scipy.special.ndtri(dropout)) / (1 - dropout) for unit in units)
    return (perceptron(weights, latent, (first, second)) - weights["offset"]) * weights["scale"]


def _normals(rngs: Streams, n: int, *widths: int) -> list[np.ndarray]:
    normals = np.empty((len(rngs), n, sum(widths)), np.float32)
    for rng, rows in zip(rngs, normals, strict=True):
        rng.standard_normal(dtype=np.float32, out=rows)
    return np.split(normals.reshape(-1, sum(widths)), np.cumsum(widths[:-1]), axis=1)


GENERATORS: dict[str, Callable[[Weights, int, Streams], np.ndarray]] = {
    "layered": draw_layered,
    "published": draw_published,
}
