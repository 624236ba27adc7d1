"""The model fitted to a healthy FRF, by robust Gauss-Newton steps.

A shaker at the centre drives only the modes that are even in x and y, so a quarter of the noses
and of the modes are enough for this, which makes it quick.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from harness.detectors.locator.misfit import Misfit, level_of
from harness.detectors.locator.reduction import Spectrum
from harness.detectors.locator.structure import NANO, Structure, mix, modal_kernel
from virtual_rig.canister.damage import Condition
from virtual_rig.canister.damping import complex_modulus

# How far the logarithm of each may lie from the model's value: one standard deviation.
MODULUS, DAMPING, NOSE, PORT = 0.03, 0.3, 0.3, 0.04
HOST, MODE, GAIN, PHASE = 0.03, 0.02, 0.03, 0.02
HOST_KNOTS = 7
TUNED_MODES = 30
MODEL_ERROR = 0.02
STEPS = 3


@dataclass(frozen=True, eq=False)
class Tuning:
    """The model at some ``values``. ``eigenvalues`` are the host's, for each symmetry class."""

    z: np.ndarray
    eigenvalues: list[np.ndarray]
    nose_compliance: np.ndarray
    scale: np.ndarray
    """(line, sensor): from displacement in nm/N to what each sensor reads."""
    values: np.ndarray


class Tuner:
    """The values are logarithms of factors on the model's own.

    In order: the modulus, the damping, all noses, each port's noses, the host's eigenvalues along
    the band and one by one, and each sensor's gain and phase. The last four take up what the mesh
    and the mounting get wrong. ``spread`` is their prior standard deviation.
    """

    def __init__(self, structure: Structure, spectrum: Spectrum) -> None:
        self._structure, self._spectrum = structure, spectrum
        self._level = np.float32(1)
        even = self._even = structure.classes[0]
        self._mean_over_ports = even.ports**2
        self._smooth = [self._knot_weights(part.eigenvalues) for part in structure.classes]
        top = (2 * np.pi * spectrum.frequency_hz[-1]) ** 2
        reach = np.sum(even.at_ports**2, axis=0) / abs(even.eigenvalues) ** 0.5
        reach[even.eigenvalues >= 1.3 * top] = 0
        singles = np.eye(len(reach))[:, np.argsort(-reach)[:TUNED_MODES]]
        self._host_basis = np.hstack([self._smooth[0], singles])
        ports, sensors = even.ports.shape[1], structure.sensors
        counts = 1, 1, 1, ports, HOST_KNOTS, singles.shape[1], sensors, sensors
        self.spread = np.repeat([MODULUS, DAMPING, NOSE, PORT, HOST, MODE, GAIN, PHASE], counts)
        self._ends = np.cumsum([*counts[:4], counts[4] + counts[5], counts[6]])

    def fit(self, steps: int = STEPS, start: np.ndarray | None = None) -> Tuning:
        values = np.zeros(len(self.spread)) if start is None else start
        for step in range(steps):
            h, jacobian = self.solve(values)
            if not step:
                level = level_of(self._spectrum, h)
                h, jacobian, self._level = h * level, jacobian * level, self._level * level
            rows, residual = self.weighted(h, jacobian)
            normal = rows @ rows.T + np.eye(len(rows))
            pull = rows @ residual - values / self.spread
            values = values + self.spread * linalg.solve(normal, pull, assume_a="pos")
        return self.tuning(values)

    def weighted(self, h: np.ndarray, jacobian: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the derivatives and the residual in standard deviations, as real rows.

        A line that the model fits badly counts for less, as in a Student-t likelihood.
        """
        measured = self._spectrum
        doubt = MODEL_ERROR**2 + Misfit.of(measured, h).by_line[:, None] ** 2
        variance = measured.variance + doubt * (abs(measured.h) ** 2 + abs(h) ** 2) / 2
        weight = ((variance + abs(measured.h - h) ** 2 / 2) ** -0.5).astype("f4")
        rows = real_rows(jacobian * weight) * self.spread.astype("f4")[:, None]
        return rows, real_rows(((measured.h - h) * weight)[None])[0]

    def tuning(self, values: np.ndarray) -> Tuning:
        modulus, damping, nose, ports, host, gain, phase = np.split(values, self._ends)
        design, lines_hz = self._structure.design, self._spectrum.frequency_hz
        modulus = design.steel.modulus_factor * np.exp(modulus)
        damped = complex_modulus(lines_hz, design.damping_ratio * np.exp(damping))
        z = (2 * np.pi * lines_hz) ** 2 / (modulus * damped)
        warps = [self._host_basis @ host, *(w @ host[:HOST_KNOTS] for w in self._smooth[1:])]
        eigenvalues = [
            part.eigenvalues * np.exp(warp)
            for part, warp in zip(self._structure.classes, warps, strict=True)
        ]
        stiffness = np.exp(nose + (self._even.ports > 0) @ ports)
        compliance = self._structure.nose_compliance * modulus / stiffness
        scale = -z[:, None] / NANO * self._level * np.exp(gain + 1j * phase)
        return Tuning(z, eigenvalues, compliance, scale.astype("c8"), values)

    def solve(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (line, sensor) FRF and its (parameter, line, sensor) derivatives."""
        even, sensors, tuning = self._even, self._structure.sensors, self.tuning(values)
        z, eigenvalues = tuning.z, tuning.eigenvalues[0]
        kernel = modal_kernel(eigenvalues, z)
        matrix, to_points = even.receptances(kernel)
        assemblies = self._structure.receptance(z, Condition()) @ self._mean_over_ports
        noses = tuning.nose_compliance @ self._mean_over_ports
        np.einsum("lii->li", matrix)[:] += assemblies + noses
        forces = np.linalg.inv(matrix) @ to_points.transpose(0, 2, 1)
        driven = kernel * (even.at_points[0][:, None] - mix(even.at_ports.T, forces[:, :, 0].T))
        at_sensors = even.at_points[1 : 1 + sensors]
        moved = mix(at_sensors, driven).T
        h = tuning.scale * moved

        # By reciprocity, a change anywhere is heard as the product of the shaker's field there
        # and the field of a force at the sensor.
        heard = forces[:, :, 1:].transpose(1, 0, 2)
        by_port = heard * forces[:, :, 0].T[..., None]
        by_mode = at_sensors.T[:, None] - mix(
            even.at_ports.T, heard.reshape(len(heard), -1)
        ).reshape(-1, *h.shape)
        by_mode *= (kernel * driven)[..., None]
        mode_weights = np.vstack([-self._host_basis.T * eigenvalues, np.ones(len(kernel))]) / NANO
        *by_host, by_z = mix(mode_weights, by_mode.reshape(len(kernel), -1)).reshape(-1, *h.shape)
        nudged = self._structure.receptance(z * 1.0002, Condition()) @ self._mean_over_ports
        by_assembly = np.einsum("jlp,lj->lp", by_port, (nudged - assemblies) / 0.0002)
        by_log_z = moved + by_z * z[:, None] + by_assembly
        by_nose = -by_port * noses[:, None, None].astype("f4")
        ratio = self._structure.design.damping_ratio * np.exp(values[1])
        lines_hz = self._spectrum.frequency_hz
        by_damping = np.log(
            complex_modulus(lines_hz, ratio) / complex_modulus(lines_hz, ratio * 1.01)
        )
        by_gain = np.eye(sensors, dtype="f4")[:, None] * moved
        whole = [-by_log_z - by_nose.sum(0), by_log_z * by_damping[:, None] * 100, by_nose.sum(0)]
        jacobian = np.concatenate([whole, by_nose, by_host, by_gain, 1j * by_gain], dtype="c8")
        return h, jacobian * tuning.scale

    def _knot_weights(self, eigenvalues: np.ndarray) -> np.ndarray:
        """Return the (mode, knot) weights of a curve through the band, and flat beyond it."""
        knots_hz = np.linspace(0, 1.2 * self._spectrum.frequency_hz[-1], HOST_KNOTS)
        natural_hz = np.sqrt(abs(eigenvalues)) / (2 * np.pi)
        return np.column_stack([np.interp(natural_hz, knots_hz, row) for row in np.eye(HOST_KNOTS)])


def real_rows(values: np.ndarray) -> np.ndarray:
    """Lay out each of a stack of complex arrays as one real row."""
    return np.ascontiguousarray(values, "c8").reshape(len(values), -1).view("f4")
