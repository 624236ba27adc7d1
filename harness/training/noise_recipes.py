"""Training settings: the default, and the nine of Arcaro (2025), table 8."""

from dataclasses import dataclass

from virtual_rig.errors import InputError


@dataclass(frozen=True)
class Recipe:
    """``epochs`` is None for the default, which stops when the held-out score stops improving."""

    generator: str
    epochs: int | None
    batch: int
    penalty: float
    weight_decay: float
    learning_rate: float
    dropout: float


RECIPES = {
    "default": Recipe("layered", None, 64, 10, 0, 2e-3, 0),
    "W1": Recipe("published", 600, 128, 1, 1e-5, 5e-4, 0.5),
    "W2": Recipe("published", 600, 32, 1, 1e-3, 5e-4, 0.2),
    "W3": Recipe("published", 1600, 128, 2, 1e-5, 5e-4, 0.5),
    "W4": Recipe("published", 800, 32, 3, 1e-5, 5e-4, 0.2),
    "W5": Recipe("published", 600, 128, 1, 1e-5, 5e-4, 0.5),
    "W6": Recipe("published", 800, 128, 1, 1e-5, 5e-4, 0.5),
    "W7": Recipe("published", 1000, 128, 5, 1e-5, 5e-4, 0.2),
    "W8": Recipe("published", 600, 32, 3, 1e-4, 5e-4, 0.2),
    "W9": Recipe("published", 600, 128, 1, 1e-4, 5e-4, 0.5),
}


def find_recipe(preset: str) -> Recipe:
    for name, recipe in RECIPES.items():
        if name.lower() == preset.lower():
            return recipe
    raise InputError(f"there is no preset {preset!r}; choose from {', '.join(RECIPES)}")
