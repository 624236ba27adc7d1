"""The damping law of every finite-element route: a loss factor that is the same at all frequencies.

Hysteretic damping has that too but answers before it is struck. This law (Kjartansson, 1979)
is causal, at the price of a modulus that rises by 1.3 % for each factor e in frequency at 1 %.
"""

import numpy as np

REFERENCE_HZ = 1000.0
"""Where the modulus has its stated size."""


def complex_modulus(
    frequency_hz: np.ndarray,
    damping_ratio: float | np.ndarray,
    reference_hz: float | np.ndarray = REFERENCE_HZ,
) -> np.ndarray:
    """Return the factor on the stiffness matrix, for frequencies above zero."""
    loss_angle = np.arctan(2 * damping_ratio)
    return (frequency_hz / reference_hz) ** (2 * loss_angle / np.pi) * np.exp(1j * loss_angle)


def resonance_hz(undamped_hz: np.ndarray, damping_ratio: float) -> np.ndarray:
    """Return where modes ring, given that each feels the modulus of its own frequency."""
    exponent = 1 / (1 - np.arctan(2 * damping_ratio) / np.pi)
    return REFERENCE_HZ * (undamped_hz / REFERENCE_HZ) ** exponent
