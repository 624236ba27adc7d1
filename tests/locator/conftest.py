from functools import cache

import pytest
import yaml

from harness.bench.steps import Loading
from harness.bench.virtual import build_rig, draw_survey
from harness.detectors.locator.detector import Locator
from harness.setup import Setup
from harness.training.locator import train
from harness.training.trainers import Lesson
from virtual_rig.canister.layout import Layout
from virtual_rig.protocols import PROTOCOLS


@pytest.fixture(scope="session")
def blind_setup():
    return Setup(PROTOCOLS["blind"], tuple(map(tuple, Layout().positions_m("uniform-14").tolist())))


@pytest.fixture(scope="session")
def locator(blind_setup):
    def refuse(label, done, total):
        raise AssertionError("the shipped calibration is stale: see docs/locator.md")

    detector = Locator()
    train(detector, Lesson(blind_setup, progress=refuse))
    return detector


@pytest.fixture(scope="session")
def survey(blind_setup):
    """Survey one blind canister. Number 0 is its baseline."""
    rig = build_rig(blind_setup, seed=11)

    @cache
    def measure(*damage, number=1, temperature_c=20.0):
        loading = Loading(damage, number, temperature_c)
        return draw_survey(rig, blind_setup, loading).within(*blind_setup.band_hz)

    return measure


@pytest.fixture(scope="session")
def baseline(survey):
    return survey(number=0)


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    """Write a model of five cells, which builds in a second, with some of its keys changed."""
    pytest.importorskip("pyfe3d")

    def write(plate_mm=20, nose_n_per_m=3e8, damping_ratio=0.01):
        content = {
            "name": "small",
            "shell": {"diameter_mm": 440, "height_mm": 900, "wall_mm": 10, "plate_mm": plate_mm},
            "basket": {"rows": [1, 3, 1], "height_mm": 850},
            "contact": {"nose_n_per_m": nose_n_per_m, "frame_n_per_m": 1e6},
            "damping_ratio": damping_ratio,
        }
        path = tmp_path_factory.mktemp("small") / "small.yaml"
        path.write_text(yaml.safe_dump(content))
        return str(path)

    return write
