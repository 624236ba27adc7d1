"""How each built-in detector that learns is trained for a set-up."""

import pkgutil
from dataclasses import dataclass, field

from harness.detection import Detector
from harness.scenario.schema import TrainingSettings
from harness.setup import Setup
from harness.workers import Workers
from virtual_rig.progress import Progress, no_progress

TRAINERS = {
    "locator": "locator:train",
    **dict.fromkeys(("forest", "ann", "bayes", "knn", "cnn", "xgboost"), "classifiers:train"),
    **dict.fromkeys(("novelty", "vae"), "novelty:train"),
}
"""Each name's function in this package, called as ``function(detector, lesson)``.

It fills ``detector.state``. A threshold that it leaves at None is then set on healthy canisters.
"""


@dataclass(frozen=True)
class Lesson:
    """What a detector is to be trained for, and the means to do it."""

    setup: Setup
    settings: TrainingSettings = field(default_factory=TrainingSettings)
    workers: Workers = field(default_factory=Workers)
    progress: Progress = no_progress


def train_built_in(name: str, detector: Detector, lesson: Lesson) -> None:
    if name in TRAINERS:
        pkgutil.resolve_name(f"{__package__}.{TRAINERS[name]}")(detector, lesson)
