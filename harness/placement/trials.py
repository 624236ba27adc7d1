"""How often the likeliest cell is the right one, for each number of sensors."""

from functools import partial

import numpy as np

from harness.bench.steps import Loading
from harness.bench.virtual import build_rig, draw_survey
from harness.detectors.locator.comparison import TunedModel
from harness.detectors.locator.reduction import Reducer
from harness.placement.choice import SOUGHT
from harness.setup import Setup
from harness.workers import Workers
from virtual_rig.canister.damage import Damage
from virtual_rig.canister.drawings import load_drawings
from virtual_rig.progress import Progress
from virtual_rig.streams import derive_seed, stream


def count_right(setup: Setup, trials: int, workers: Workers, progress: Progress) -> np.ndarray:
    """Count the right cells for each defect of ``SOUGHT``, with the first 1, 2, ... sensors."""
    right = np.zeros((len(SOUGHT), len(setup.sensors)), int)
    for done, outcome in enumerate(workers.map(partial(_try, setup), range(trials), trials), 1):
        right += outcome
        progress("Trying the layouts on simulated canisters", done, trials)
    return right


def _try(setup: Setup, number: int) -> np.ndarray:
    seed, drawings = derive_seed(0, "placement", number), load_drawings(setup.model)
    rig, cells = build_rig(setup, seed), list(drawings.layout.cells)
    truths = stream(seed, "damage").integers(len(cells), size=len(SOUGHT))
    states = [(), *((Damage(cells[i], *kind),) for i, kind in zip(truths, SOUGHT, strict=True))]
    baseline, *inspections = (
        draw_survey(rig, setup, Loading(state, survey, setup.temperature_c)).within(*setup.band_hz)
        for survey, state in enumerate(states)
    )
    right = []
    for count in range(1, len(setup.sensors) + 1):
        first = np.arange(count)
        model = TunedModel(drawings, setup.positions_m[:count], Reducer(baseline, first))
        weighed = [model.weigh(Reducer(each, first), setup.protocol.drift) for each in inspections]
        right.append(truths == [each.evidence.max(axis=1).argmax() for each in weighed])
    return np.transpose(right)
