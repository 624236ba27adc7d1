"""What NI's errors mean to someone standing at the rig."""

from collections.abc import Iterator
from contextlib import contextmanager

from nidaqmx.errors import DaqError, Error

from harness.measurement import Problem
from virtual_rig.errors import RigError


class SpoiledMeasurement(RigError):
    """The rig works, or did, but this measurement had to be given up."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem


_SPOILERS = {
    "overflow": ((-200279, -200361), "samples were lost because they were read too late"),
    "underflow": ((-200290, -200621, -200018), "the drive ran dry because it was written too late"),
    "disconnect": (
        (-201390, -201252, -201003, -50405, -200284, -200292),
        "the chassis stopped answering; switch the amplifier off and check the network cable",
    ),
}
_ADVICE = {
    -200220: "no such device; check the names in the bench file against NI MAX",
    -200170: "no such channel; check the bench file",
    -50103: "the chassis is busy; close the other program that uses it",
    -201420: "another computer has reserved the chassis; free it, or set take_over: true",
    -201252: "the chassis cannot be reached; check its power and network cable",
}


@contextmanager
def explained() -> Iterator[None]:
    """Turn any error of the nidaqmx package into a RigError."""
    try:
        yield
    except DaqError as error:
        advice = _ADVICE.get(error.error_code, "the rig refused")
        detail = " ".join(str(error).split())
        raise RigError(f"{advice} (NI-DAQmx {error.error_code}: {detail})") from None
    except Error as error:
        raise RigError(
            f"a physical bench needs the NI-DAQmx driver, which is missing or too old ({error})"
        ) from None


@contextmanager
def spoiled_by_transfer_errors() -> Iterator[None]:
    """Treat lost samples and a lost connection as a bad measurement, not as a broken set-up."""
    try:
        yield
    except DaqError as error:
        for kind, (codes, message) in _SPOILERS.items():
            if error.error_code in codes:
                problem = Problem(kind, None, f"{message} (NI-DAQmx {error.error_code})")
                raise SpoiledMeasurement(problem) from None
        raise
