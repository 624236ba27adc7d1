"""What detectors need from their preparation, and how the built-in ones keep what they learn."""

from dataclasses import dataclass, field

import numpy as np

from harness.detection import Survey
from virtual_rig.errors import InputError

State = dict[str, np.ndarray]
"""All that a detector has learned, as arrays of numbers or text. It is stored as it is."""

NO_SAMPLES = (
    "it needs time records, which FRF tables and `fidelity: spectra` do not have; "
    "use `fidelity: samples` or time-series files"
)
_SAME_LINE = 0.01
"""As a fraction of the spacing. Files round their frequencies."""


@dataclass
class Learner:
    """``state`` is empty until training. Its ``frequency_hz``, if any, is the lines it reads."""

    state: State = field(default_factory=dict, init=False, repr=False, compare=False)

    __pydantic_config__ = {"arbitrary_types_allowed": True}

    def lines_in(self, survey: Survey) -> np.ndarray:
        """Return where the trained lines are in a survey, refusing another frequency grid."""
        if not self.state:
            raise InputError("the detector has not been trained")
        return find_lines(self.state["frequency_hz"], survey.frequency_hz)


def needs_samples(detector: object) -> bool:
    return bool(getattr(detector, "needs_samples", False))


def find_lines(trained_hz: np.ndarray, frequency_hz: np.ndarray) -> np.ndarray:
    """A finer grid is refused too, since its longer window gives other peaks and notches."""
    tolerance_hz = _SAME_LINE * np.diff(trained_hz).min()
    first = int(np.searchsorted(frequency_hz, trained_hz[0] - tolerance_hz))
    found_hz = frequency_hz[first : first + len(trained_hz)]
    if len(found_hz) < len(trained_hz) or np.abs(found_hz - trained_hz).max() > tolerance_hz:
        raise InputError(
            f"the model was trained on another frequency grid, {_describe(trained_hz)}, and this "
            f"data has {_describe(frequency_hz)}; use the same rate, window and band, or retrain"
        )
    return np.arange(first, first + len(trained_hz))


def _describe(frequency_hz: np.ndarray) -> str:
    spacing_hz = np.median(np.diff(frequency_hz))
    return f"{frequency_hz[0]:.6g} to {frequency_hz[-1]:.6g} Hz in steps of {spacing_hz:.5g}"
