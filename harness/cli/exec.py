"""``canister-hil exec``."""

import runpy
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from harness.cli.rig_options import RigOptions
from harness.cli.terminal import say
from virtual_rig.errors import InputError

_UNKNOWN_DEVICE = -200220


def execute(
    script: Path,
    /,
    *arguments: Annotated[str, Parameter(name="ARG", allow_leading_hyphen=True)],
    options: RigOptions | None = None,
) -> int:
    """Run an unmodified nidaqmx script on the virtual rig, and exit with the script's status.

    Parameters
    ----------
    script
        A Python file. The force sensor is on cDAQ1Mod1/ai0, the accelerometers follow it, and the
        shaker is on cDAQ1Mod5/ao0.
    arguments
        For the script. Put -- before them if one is also an option of this command.
    """
    if not script.is_file():
        raise InputError(f"{script}: there is no such file; give a Python script")
    with (options or RigOptions()).build(), _as_main(script, arguments):
        return _run(script)


@contextmanager
def _as_main(script: Path, arguments: Sequence[str]) -> Iterator[None]:
    """Give the script what ``python script.py`` would, and wait for its threads as that does."""
    argv, path, threads = sys.argv, sys.path.copy(), set(threading.enumerate())
    sys.argv = [str(script), *arguments]
    sys.path.insert(0, str(script.resolve().parent))
    try:
        yield
        for thread in set(threading.enumerate()) - threads:
            # An idle executor's workers end only with the interpreter.
            if not thread.daemon and not thread.name.startswith("ThreadPoolExecutor"):
                thread.join()
    finally:
        sys.argv, sys.path[:] = argv, path


def _run(script: Path) -> int:
    try:
        runpy.run_path(str(script), run_name="__main__")
    except SystemExit as ending:
        if ending.code is None or isinstance(ending.code, int):
            return ending.code or 0
        say(ending.code, error=True)
        return 1
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != str(script):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        if getattr(error, "error_code", None) == _UNKNOWN_DEVICE:
            say("To give the rig the script's device name, add --alias NAME.", error=True)
        return 1
    return 0
