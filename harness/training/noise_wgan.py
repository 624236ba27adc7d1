"""The Wasserstein GAN's training loop, with a gradient penalty, a held-out score and resuming."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.stats import energy_distance
from torch import Tensor

from harness.training.noise_networks import Game
from harness.training.noise_recipes import Recipe
from virtual_rig.progress import Progress
from virtual_rig.streams import stream
from virtual_rig.whole_file import whole_file

ROUNDS = 24
STEPS_PER_ROUND = 40
PATIENCE_ROUNDS = 8
CRITIC_STEPS = 2
LEARNING_DECAY = 0.92
SCORED_DRAWS = 1024
STOP_SHARE = 0.2
TRUSTED_ROWS = 100
SCORE_NOISE = 0.005
LEAST_SPREAD = 0.02


class Round(NamedTuple):
    """Mean losses over one round, and the held-out score after it; lower is better."""

    step: int
    critic_loss: float
    generator_loss: float
    score: float


@dataclass(frozen=True, eq=False)
class Trained:
    """The generator's weights at the best round, and how training went."""

    weights: dict[str, np.ndarray]
    history: list[Round]
    device: str
    resumed: bool


def train_wgan(
    game: Game, recipe: Recipe, seed: int, checkpoint: Path, progress: Progress
) -> Trained:
    """Train in rounds. Each is saved to ``checkpoint``, from which a later call carries on."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    trainer = _Trainer(game.to(device), recipe, seed)
    if resumed := checkpoint.is_file():
        trainer.restore(checkpoint)
    progress("training", len(trainer.history) - 1, ROUNDS)
    while not trainer.finished:
        trainer.run_round()
        trainer.save(checkpoint)
        progress("training", ROUNDS if trainer.finished else len(trainer.history) - 1, ROUNDS)
    weights = {name: values.cpu().numpy() for name, values in trainer.best.items()}
    return Trained(weights, trainer.history, device, resumed)


class _Trainer:
    def __init__(self, game: Game, recipe: Recipe, seed: int) -> None:
        self.game, self.recipe, self.seed = game, recipe, seed
        self.published = recipe.epochs is not None
        order = stream(seed, "stop rows").permutation(game.rows)
        self.stop_rows, self.rows = np.split(order, [math.ceil(STOP_SHARE * game.rows)])
        self.batch, self.steps = recipe.batch, STEPS_PER_ROUND
        if recipe.epochs is not None:
            self.batch = min(recipe.batch, len(self.rows))
            self.steps = math.ceil(recipe.epochs * math.ceil(len(self.rows) / self.batch) / ROUNDS)
        self.for_generator, self.for_critic = (
            torch.optim.Adam(
                network.parameters(),
                lr=recipe.learning_rate,
                betas=(0.9, 0.999) if self.published else (0.5, 0.9),
                weight_decay=recipe.weight_decay,
                fused=True,
            )
            for network in (game.generator, game.critic)
        )
        self.history = [Round(0, math.nan, math.nan, self._score())]
        self.best = self._generator_weights()

    @property
    def finished(self) -> bool:
        done = len(self.history) - 1
        stale = done - int(np.argmin([entry.score for entry in self.history])) >= PATIENCE_ROUNDS
        return done >= ROUNDS or (stale and not self.published)

    def run_round(self) -> None:
        number = len(self.history)
        rng = stream(self.seed, "round", number)
        if not self.published:
            self.for_generator.param_groups[0]["lr"] = (
                self.recipe.learning_rate * LEARNING_DECAY**number
            )
        losses = torch.stack([self._step(rng) for _ in range(self.steps)]).mean(dim=0)
        critic_loss, generator_loss = losses.tolist()
        self.history.append(Round(number * self.steps, critic_loss, generator_loss, self._score()))
        if best_round(self.history) == number:
            self.best = self._generator_weights()

    def _step(self, rng: np.random.Generator) -> Tensor:
        game = self.game
        for _ in range(1 if self.published else CRITIC_STEPS):
            rows = rng.choice(self.rows, self.batch, replace=self.batch > len(self.rows))
            with torch.no_grad():
                real, fake = game.real(rows, rng), game.fake(self.batch, rng)
            on_real, on_fake = game.judge(torch.cat([real, fake]), rng).chunk(2)
            critic_loss = on_fake.mean() - on_real.mean() + self._penalty(real, fake, rng)
            _descend(self.for_critic, critic_loss)
        generator_loss = -game.judge(game.fake(self.batch, rng), rng).mean()
        _descend(self.for_generator, generator_loss)
        return torch.stack([critic_loss, generator_loss]).detach()

    def _penalty(self, real: Tensor, fake: Tensor, rng: np.random.Generator) -> Tensor:
        """Equation 54 of Arcaro (2025). The default lets the slope fall below 1.

        Its generator starts near the data, where a critic that is forced to be steep leads astray.
        """
        between = real.lerp(fake, self.game.tensor(rng.random((len(real), 1)))).requires_grad_()
        verdict = self.game.judge(between, rng).sum()
        excess = torch.autograd.grad(verdict, between, create_graph=True)[0].norm(dim=1) - 1
        return self.recipe.penalty * (excess if self.published else excess.relu()).square().mean()

    def _score(self) -> float:
        """Return the summed squared energy distance between features of held-out and made samples.

        It is a proper score, so it is least for the true distribution however few rows are held.
        """
        rng = stream(self.seed, "score")
        with torch.no_grad():
            rows = np.resize(self.stop_rows, max(SCORED_DRAWS, len(self.stop_rows)))
            samples = self.game.real(rows, rng), self.game.fake(SCORED_DRAWS, rng)
        real, fake = (_features(part.cpu().numpy(), self.game.scores) for part in samples)
        many, once = (
            sum(map(_distance, held, made)) for held, made in zip(real, fake, strict=True)
        )
        trust = min(1, (len(self.stop_rows) - 1) / TRUSTED_ROWS)
        return float(np.nan_to_num(many + trust * once, nan=math.inf))

    def _generator_weights(self) -> dict[str, Tensor]:
        return {name: values.detach().clone() for name, values in self.game.generator.items()}

    def _parts(self) -> dict[str, Any]:
        return {"game": self.game, "generator": self.for_generator, "critic": self.for_critic}

    def save(self, checkpoint: Path) -> None:
        state = {name: part.state_dict() for name, part in self._parts().items()}
        history = [tuple(entry) for entry in self.history]
        with whole_file(checkpoint) as file:
            torch.save({**state, "best": self.best, "history": history}, file)

    def restore(self, checkpoint: Path) -> None:
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.best, self.history = state["best"], [Round(*entry) for entry in state["history"]]


def best_round(history: list[Round]) -> int:
    """Return the latest round that scores as well as any, to within the score's own noise."""
    scores = np.array([entry.score for entry in history])
    return int(np.flatnonzero(scores <= scores.min() + SCORE_NOISE)[-1])


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()


def _features(samples: np.ndarray, scores: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return what a sample has many of (values, tails, steps, bursts), and what it has once."""
    lines = samples[:, scores:]
    patches = np.abs(lines[:, : lines.shape[1] // 8 * 8]).reshape(len(lines), -1, 8) + 1e-6
    local, level = np.log(patches.mean(axis=2)), np.log(patches.mean(axis=(1, 2)))
    many = [lines, lines**2, np.diff(lines), local - level[:, None], np.log(patches.max(2)) - local]
    once = [level, *samples[:, : min(scores, 2)].T]
    return [values.ravel()[:: 1 + values.size // 30_000 | 1] for values in many], once


def _distance(held: np.ndarray, made: np.ndarray) -> float:
    return float(energy_distance(held, made) ** 2 / max(held.std(), LEAST_SPREAD))
