"""The canister's response to the shaker, for any damage."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from virtual_rig.canister.damage import Damage, Mode
from virtual_rig.canister.drawings import Drawings, Model, load_drawings
from virtual_rig.canister.import_index import ImportedDrawings
from virtual_rig.canister.imported import ImportedCanister
from virtual_rig.canister.layout import Points
from virtual_rig.canister.loaded import LoadedCanister
from virtual_rig.canister.modal import ModalData
from virtual_rig.canister.store import find_host
from virtual_rig.canister.variation import NOMINAL, Variation
from virtual_rig.errors import InputError
from virtual_rig.progress import Progress, no_progress

__all__ = ["NOMINAL", "Canister", "Variation"]

LINE_SPACING_HZ = 5120 / 2250
MODELS_KEPT = 4

_solvers: dict[str, LoadedCanister] = {}


class Canister:
    """A model of the loaded canister, driven vertically at the centre of its bottom plate.

    Parameters
    ----------
    model
        A preset's name, a model file, or a built or imported model's folder. The default is
        the 68-cell mock-up. A model file that has not been built is built now, and cached.
    progress
        Told of that build.
    """

    def __init__(self, model: Model = None, *, progress: Progress = no_progress) -> None:
        self.drawings = load_drawings(model)
        self.layout = self.drawings.layout
        self.fingerprint = self.drawings.fingerprint
        self.description = self.drawings.description
        self.max_frequency_hz = self.drawings.max_frequency_hz
        """Above this the response stays finite and passive, but is not to be trusted."""
        self._solver = _solver_for(self.drawings, progress)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Canister) and other.fingerprint == self.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __reduce__(self) -> tuple[type, tuple[Drawings]]:
        return Canister, (self.drawings,)  # A worker loads the tables; they are too big to send.

    def accelerance(
        self,
        damage: Iterable[Damage],
        points: Points,
        frequency_hz: ArrayLike,
        variation: Variation = NOMINAL,
    ) -> np.ndarray:
        """Return acceleration per shaker force in (m/s²)/N, complex and shaped (point, frequency).

        ``points`` are cell names or (x, y) in metres; (0, 0) is the driving point.
        """
        damage, points_m = self.drawings.check(damage), self.layout.positions_m(points)
        with _one_thread():
            return self._solver.accelerance(damage, points_m, _lines(frequency_hz), variation).T

    def single_cell_accelerance(
        self,
        mode: Mode,
        points: Points,
        frequency_hz: ArrayLike,
        variation: Variation = NOMINAL,
        *,
        count: int = 1,
    ) -> np.ndarray:
        """Return the accelerance with each cell in turn damaged, as (cell, point, frequency)."""
        cases = [self.drawings.check([Damage(cell, mode, count)]) for cell in self.layout.cells]
        points_m = self.layout.positions_m(points)
        with _one_thread():
            response = self._solver.each_cell(cases, points_m, _lines(frequency_hz), variation)
        return response.transpose(1, 2, 0)

    @cached_property
    def observation_points_m(self) -> np.ndarray:
        """1,169 points over the plate, as (point, 2); fewer if an imported model spans less."""
        return self.layout.observation_points_m()

    def rmse_map(
        self,
        damage: Iterable[Damage],
        frequency_hz: ArrayLike | None = None,
        variation: Variation = NOMINAL,
    ) -> np.ndarray:
        """Return the RMSE in dB from the healthy response at each observation point, without noise.

        The default lines are the published ones: 2.28 Hz apart, up to the model's top frequency.
        """
        if frequency_hz is None:
            frequency_hz = np.arange(0, self.max_frequency_hz, LINE_SPACING_HZ)
        lines_hz = _lines(frequency_hz)
        healthy, damaged = (
            abs(
                self.accelerance(
                    state, self.observation_points_m, lines_hz[lines_hz > 0], variation
                )
            )
            + np.finfo(float).tiny  # A clamped point is still in both states.
            for state in ((), damage)
        )
        return np.sqrt(np.mean((20 * np.log10(healthy / damaged)) ** 2, axis=1))

    def modal_data(self, damage: Iterable[Damage] = ()) -> ModalData:
        """Return the modes of the canister in one condition, on the nodes of its plate."""
        with _one_thread():
            return self._solver.modal_data(self.drawings.check(damage))


def _lines(frequency_hz: ArrayLike) -> np.ndarray:
    lines = np.atleast_1d(np.asarray(frequency_hz, float))
    if lines.ndim > 1 or not np.all((lines >= 0) & (lines <= 1e6)):
        raise InputError("frequency_hz must be a flat list of frequencies from 0 Hz to 1 MHz")
    return np.where(lines < 1e-6, 0, lines)  # Squares of less would underflow.


def _solver_for(drawings: Drawings, progress: Progress) -> LoadedCanister | ImportedCanister:
    """Return the solver of a model that was used lately, or else load it."""
    if isinstance(drawings, ImportedDrawings):
        return ImportedCanister(drawings)
    solver = _solvers.pop(drawings.fingerprint, None) or LoadedCanister(
        drawings.design, find_host(drawings.design, drawings.folders, progress)
    )
    _solvers[drawings.fingerprint] = solver
    if len(_solvers) > MODELS_KEPT:
        del _solvers[next(iter(_solvers))]
    return solver


def _one_thread() -> AbstractContextManager[object]:
    """Keep the last bit of a result independent of the number of cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
