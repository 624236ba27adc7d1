"""Train a scatter model on repeated FRFs, keeping some of them back to judge it."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from harness.training.cache_keys import code_hash
from harness.training.noise_gaussian import (
    GaussianFit,
    fit_gaussian,
    line_deviation,
    roughness_spectrum,
)
from harness.training.noise_networks import LayeredGame, PublishedGame
from harness.training.noise_recipes import find_recipe
from harness.training.noise_repeats import Repeats
from harness.training.noise_wgan import Trained, train_wgan
from virtual_rig.cache import cache_dir
from virtual_rig.noise.generators import GENERATORS, Weights, layered_parts
from virtual_rig.noise.model import NoiseModel, narrowed, widened
from virtual_rig.progress import Progress, no_progress
from virtual_rig.streams import stream

BLOCK_VALUES = 1_000_000
CALIBRATION_DRAWS = 8192


@dataclass(frozen=True, eq=False)
class Training:
    """``judged`` never saw ``held_db``. ``model`` is its network on a Gaussian fit of all."""

    model: NoiseModel
    judged: NoiseModel
    seen_db: np.ndarray
    held_db: np.ndarray
    seen_deviation_db: np.ndarray
    preset: str
    seed: int
    wgan: Trained
    checkpoint: Path

    def save(self, folder: Path) -> None:
        """Write the model. Until then the checkpoint stays, so that nothing is lost."""
        self.model.save(folder)
        self.checkpoint.unlink(missing_ok=True)


def train_noise_model(
    repeats: Repeats,
    trained_on: str,
    *,
    preset: str = "default",
    seed: int = 0,
    progress: Progress = no_progress,
) -> Training:
    """Train a WGAN. ``trained_on`` completes the model's description: "trained on ...".

    After an interruption the same call carries on, and gives the same model.
    """
    recipe = find_recipe(preset)
    rng = stream(seed, "noise training")
    held = next(iter(repeats.folds(rng)), np.zeros(len(repeats), bool))
    seen, scatter_db = repeats.without(held), repeats.scatter_around(held)
    job = repr((recipe, seed, code_hash())).encode() + scatter_db.tobytes()
    checkpoint = cache_dir("noise") / f"{hashlib.sha256(job).hexdigest()[:32]}.pt"

    # The networks are too small to gain from threads, and one gives bits that repeat.
    with threadpool_limits(1):
        if recipe.generator == "layered":
            fit = fit_gaussian(seen, rng)
            wgan = train_wgan(LayeredGame(fit, rng), recipe, seed, checkpoint, progress)
            deviation = fit.deviation_db
            judged = _layered(fit, wgan.weights, rng)
            final = _layered(fit_gaussian(repeats, rng, like=fit), wgan.weights, rng)
        else:
            game = PublishedGame(scatter_db[~held], recipe.dropout, rng)
            wgan = train_wgan(game, recipe, seed, checkpoint, progress)
            deviation = line_deviation(seen, rng)
            weights = wgan.weights | {"dropout": np.array(recipe.dropout)}
            judged = final = _centred(recipe.generator, weights, len(deviation), rng)[0]

    kind = "A WGAN" if recipe.epochs is None else f"The published WGAN ({preset.upper()})"
    description = f"{kind} trained on {trained_on}."
    return Training(
        model=NoiseModel(repeats.frequency_hz, description, recipe.generator, final),
        judged=NoiseModel(repeats.frequency_hz, description, recipe.generator, judged),
        seen_db=scatter_db[~held],
        held_db=scatter_db[held],
        seen_deviation_db=deviation,
        preset=preset,
        seed=seed,
        wgan=wgan,
        checkpoint=checkpoint,
    )


def _layered(fit: GaussianFit, network: Weights, rng: np.random.Generator) -> Weights:
    weights = _restore_second_order({**fit.weights, **network}, fit.remainder, rng)
    weights, spread = _centred("layered", weights, len(fit.deviation_db), rng)
    return widened(weights | {"scale": fit.deviation_db / spread})


def _restore_second_order(
    weights: Weights, remainder: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Undo what the network's bends did to the variances and to the correlation between lines."""
    lines = remainder.shape[1]
    restored = widened({**weights, "offset": np.zeros(lines)})
    wanted = roughness_spectrum(remainder)
    for _ in range(3):
        made = layered_parts(restored, max(BLOCK_VALUES // lines, 128), [rng])[1]
        correction = np.sqrt(wanted / roughness_spectrum(made / made.std())).clip(0.5, 2)
        colour = restored["colour"] * correction
        restored["colour"][:] = colour * np.linalg.norm(restored["colour"]) / np.linalg.norm(colour)

    parts = (layered_parts(restored, n, [rng]) for n in _blocks(CALIBRATION_DRAWS // 4, lines))
    scores, power = zip(*((first, np.mean(made**2)) for first, made in parts), strict=True)
    restored["spread"] /= np.sqrt(np.mean(power))
    if len(restored["shapes"]):
        values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(np.concatenate(scores).T)))
        restored["shapes"] = vectors / np.sqrt(values) @ vectors.T @ restored["shapes"]
    return restored


def _centred(
    generator: str, weights: Weights, lines: int, rng: np.random.Generator
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the weights as stored, offset to make draws zero-mean, and the draws' spread."""
    stored = widened(narrowed({**weights, "offset": np.zeros(lines), "scale": np.ones(lines)}))
    total, squares = np.zeros(lines), np.zeros(lines)
    for n in _blocks(CALIBRATION_DRAWS, lines):
        draws = GENERATORS[generator](stored, n, [rng])
        total += draws.sum(axis=0, dtype=float)
        squares += np.square(draws).sum(axis=0, dtype=float)
    mean = total / CALIBRATION_DRAWS
    return widened(stored | {"offset": mean}), np.sqrt(squares / CALIBRATION_DRAWS - mean**2)


def _blocks(draws: int, lines: int) -> Iterator[int]:
    size = BLOCK_VALUES // lines
    return (min(size, draws - first) for first in range(0, draws, size))
