"""The posterior of the modulus, the damping and the noses' stiffness, by Laplace's approximation.

The errors of the mesh and of the sensors are fitted too and then integrated out, so that they
widen the intervals and do not bend the estimates.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from harness.detectors.locator.misfit import Misfit, level_of
from harness.detectors.locator.reduction import Spectrum
from harness.detectors.locator.structure import Structure
from harness.detectors.locator.tuning import Tuner
from virtual_rig.canister.design import Design
from virtual_rig.canister.host import Host
from virtual_rig.yaml_file import validate_options

KEYS = ("steel.modulus_factor", "damping_ratio", "contact.nose_n_per_m")
"""The keys of the model file that the tuner's first three values scale."""
STEPS = 10
STARTING_MODULI, STARTING_NOSES = (0.93, 1.0, 1.07), (0.5, 0.7, 1.0, 1.4, 2.0)
LINES_IN_A_BLOCK = 10
SYSTEMATIC = np.array([0.006, 0.03, 0.018])
"""Relative errors that no fit can see: the mesh, the window's leakage and unequal noses.

They are as large as the biases found on simulated canisters with a finer mesh.
"""
Z_95 = 1.96


@dataclass(frozen=True)
class Estimate:
    """``low`` and ``high`` bound the 95 % interval."""

    key: str
    was: float
    value: float
    low: float
    high: float

    @classmethod
    def from_logarithm(cls, key: str, was: float, mean: float, half_width: float) -> "Estimate":
        return cls(key, was, *(was * np.exp(mean + half_width * np.array([0, -1, 1]))).tolist())


@dataclass(frozen=True, eq=False)
class Fit:
    """``design`` has the estimates in it. ``misfit`` is what is left with everything fitted."""

    design: Design
    estimates: tuple[Estimate, ...]
    misfit: Misfit


def value_of(design: Design, key: str) -> float:
    section, _, name = key.rpartition(".")
    return float(getattr(getattr(design, section) if section else design, name))


def with_values(design: Design, values: dict[str, float]) -> Design:
    """Return a checked copy with other values, rounded as they will be written."""
    content = design.model_dump()
    for key, value in values.items():
        section, _, name = key.rpartition(".")
        (content[section] if section else content)[name] = float(f"{value:.5g}")
    return validate_options(Design, **content)


def fit_design(design: Design, host: Host, positions_m: np.ndarray, measured: Spectrum) -> Fit:
    structure = Structure(design, host, positions_m)
    tuner = Tuner(structure, measured)
    values = tuner.fit(STEPS, _best_start(tuner, measured)).values
    h, jacobian = tuner.solve(values)

    # The mean of the noses' logarithms is the shared factor plus the mean of the ports' own.
    ports = structure.classes[0].ports > 0
    wanted = np.eye(len(KEYS), len(values))
    wanted[2, 3 : 3 + ports.shape[1]] = ports.mean(axis=0)
    spread = wanted * tuner.spread
    covariance = spread @ _covariance(*tuner.weighted(h, jacobian), len(h)) @ spread.T
    half_widths = Z_95 * np.sqrt(covariance.diagonal() + SYSTEMATIC**2)
    estimates = tuple(
        Estimate.from_logarithm(key, value_of(design, key), mean, half_width)
        for key, mean, half_width in zip(KEYS, wanted @ values, half_widths, strict=True)
    )
    updated = with_values(design, {estimate.key: estimate.value for estimate in estimates})
    return Fit(updated, estimates, Misfit.of(measured, h))


def _best_start(tuner: Tuner, measured: Spectrum) -> np.ndarray:
    def misfit(start: np.ndarray) -> float:
        h = tuner.solve(start)[0]
        return float(np.log(Misfit.of(measured, h * level_of(measured, h)).by_line).mean())

    starts = np.zeros((len(STARTING_MODULI) * len(STARTING_NOSES), len(tuner.spread)))
    starts[:, [0, 2]] = np.log(list(product(STARTING_MODULI, STARTING_NOSES)))
    return min(starts, key=misfit)


def _covariance(rows: np.ndarray, residual: np.ndarray, lines: int) -> np.ndarray:
    """Return the posterior covariance, plus the spread between the answers of parts of the band.

    A model's errors are alike on neighbouring lines, which the likelihood does not know.
    """
    inverse = np.linalg.inv(rows.astype(float) @ rows.T + np.eye(len(rows)))
    by_line = (rows * residual).reshape(len(rows), lines, -1).sum(axis=2)
    pulls = inverse @ np.add.reduceat(by_line, np.arange(0, lines, LINES_IN_A_BLOCK), axis=1)
    return inverse + pulls @ pulls.T
