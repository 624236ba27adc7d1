"""The ``canister-hil`` command. Each verb is a module, imported only when it is used."""

import errno
import gc
import io
import sys
from collections.abc import Sequence
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter

from harness.cli.terminal import say
from virtual_rig.errors import InputError, RigError

BAD_INPUT = 2
NO_ANSWER = 3
INTERRUPTED = 130
_BAD_PATH = (errno.ENAMETOOLONG, errno.ENOTDIR, errno.EISDIR)
_YOUNG_OBJECTS = 100_000
"""For quick verbs only. At the default of 700, collecting takes a tenth of the time of imports."""

_VERBS = {
    "list": ("harness.cli.list:list_built_in", "List the built-in scenarios and detectors."),
    "check": ("harness.cli.check:check", "Show what is understood from a file."),
    "run": ("harness.cli.run:run", "Run a scenario and give a verdict."),
    "analyze": ("harness.cli.analyze:analyze", "Compare recorded measurements with a baseline."),
    "convert": ("harness.cli.convert:convert", "Write a measurement in another format."),
    "model": ("harness.cli.model:app", "Build, import, export or tune a canister model."),
    "exec": ("harness.cli.exec:execute", "Run an unmodified nidaqmx script on the virtual rig."),
    "serve": ("harness.cli.serve:serve", "Serve the virtual rig over NI's gRPC protocol."),
}
_TRAIN_VERBS = {
    "detector": ("harness.cli.train_detector:train_detector", "Train a detector and store it."),
    "noise": ("harness.cli.train_noise:train_noise", "Learn scatter from repeated measurements."),
}


def _build_app() -> App:
    app = App(
        name="canister-hil",
        help="Test harness for vibration inspection of sealed spent-fuel canisters.",
        help_epilogue="Exit status: 0 pass, 1 fail, 2 bad input, 3 invalid or no answer.",
        version=lambda: version("canister-hil"),
        default_parameter=Parameter(negative_iterable=()),
        result_action="return_value",
    )
    train = App(name="train", help="Train a noise model or a detector.")
    for parent, verbs in ((app, _VERBS), (train, _TRAIN_VERBS)):
        for name, (target, summary) in verbs.items():
            parent.command(target, name=name, help=summary)
    app.command(train)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    if sys.argv[1:2] in (["list"], ["check"]):
        gc.set_threshold(_YOUNG_OBJECTS)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A Windows log file cannot encode every name.
            stream.reconfigure(errors="backslashreplace")
    try:
        return _build_app()(arguments, exit_on_error=False, print_error=False) or 0
    except (CycloptsError, InputError) as error:
        say(f"error: {error}", error=True)
        return BAD_INPUT
    except (RigError, OSError) as error:
        say(f"error: {error}", error=True)
        return BAD_INPUT if getattr(error, "errno", None) in _BAD_PATH else NO_ANSWER
    except KeyboardInterrupt:
        say("interrupted", error=True)
        return INTERRUPTED
    except Exception:
        # Python's own status for a crash is 1, which would read as a verdict.
        sys.excepthook(*sys.exc_info())
        return NO_ANSWER
