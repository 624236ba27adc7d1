"""The detectors by name. Each is imported only when it is used."""

import difflib
import pkgutil
import re
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from harness.detection import Detector
from virtual_rig.errors import InputError

BUILT_IN = {
    "locator": (
        "locator.detector:Locator",
        "Cell and damage mode, by a model tuned to the baseline",
    ),
    "rmse": ("rmse:RmseDetector", "Root-mean-square change of each sensor's FRF"),
    "mean-shift": ("mean_shift:MeanShiftDetector", "Mean change of each sensor's FRF"),
    "arma": ("arma:ArmaDetector", "t-test on ARMA models of the time records"),
    "forest": ("forest:ForestDetector", "Severity by a random forest on 11 features"),
    "ann": ("ann:AnnDetector", "Severity by a small neural network on 11 features"),
    "bayes": ("bayes:BayesDetector", "Severity by naive Bayes on 11 features"),
    "knn": ("knn:KnnDetector", "Severity and quarter by nearest neighbours"),
    "cnn": ("cnn:CnnDetector", "Severity and quarter by a convolutional network"),
    "xgboost": ("boosted_trees:XgboostDetector", "Severity and cell by boosted trees"),
    "novelty": ("novelty:NoveltyDetector", "Change that healthy measurements cannot explain"),
    "vae": ("vae:VaeDetector", "The same, by an autoencoder with a Gaussian mixture"),
}
"""Each name's class, as a dataclass whose fields are its options, and a line about it."""

SCENARIO_DEFAULTS = ("locator", "rmse")
FILE_DEFAULTS = ("rmse", "mean-shift")


def find_built_in(name: str) -> str:
    spelling = re.sub(r"[\s_]+", "-", name.strip().lower())
    if spelling in BUILT_IN:
        return spelling
    if ":" in name:
        raise InputError(f"a scenario file never runs code; pass --detector {name} to the command")
    close = difflib.get_close_matches(spelling, BUILT_IN, n=1)
    hint = f"did you mean {close[0]!r}? " if close else ""
    raise InputError(
        f"there is no detector {name!r}; {hint}Choose from {', '.join(BUILT_IN)}, "
        "or give your own as --detector MODULE:CLASS"
    )


def create_built_in(name: str, options: Mapping[str, Any]) -> Detector:
    """Return a new detector, with its options checked against the types of its fields."""
    from pydantic import TypeAdapter

    from virtual_rig.yaml_file import validate_options

    cls = pkgutil.resolve_name(f"{__name__}.{BUILT_IN[name][0]}")
    known = [field.name for field in fields(cls) if field.init]
    for option in options.keys() - known:
        raise InputError(f"{name} has no option {option!r}; choose from {', '.join(known)}")
    return validate_options(lambda **given: TypeAdapter(cls).validate_python(given), **options)
