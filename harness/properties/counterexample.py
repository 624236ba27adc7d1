"""Save a scenario that breaks a property, with the command that replays it."""

import hashlib
import inspect
import sys
from pathlib import Path

from harness.scenario import Scenario
from virtual_rig.whole_file import whole_file


def save_counterexample(
    scenario: Scenario, detector: object, folder: Path, heading: str
) -> tuple[Path, str]:
    """Return the file and its command. Its name holds a hash, so it replaces no other finding."""
    digest = hashlib.sha256((heading + scenario.source.text).encode()).hexdigest()[:8]
    path = folder / f"{scenario.name.replace('_', '-')}-{digest}.yaml"
    replay = _replay_command(path, detector)
    if not path.exists():
        lines = _printable(f"{heading}\nReplay it with: {replay}").splitlines()
        folder.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as file:
            file.write(("".join(f"# {line}\n" for line in lines) + scenario.source.text).encode())
    return path, replay


def _replay_command(path: Path, detector: object) -> str:
    """``detector`` is None if the scenario names it. A command cannot name every Python object."""
    command = f"canister-hil run {_quoted(path.as_posix())}"
    if detector is None:
        return command
    if target := detector if isinstance(detector, str) else _import_name(detector):
        return f"{command} --detector {target}"
    return f"harness.run({path.as_posix()!r}, detector=your_detector)"


def _import_name(detector: object) -> str | None:
    """Return ``module:Class`` as the command finds it from the working folder."""
    cls = detector if isinstance(detector, type) else type(detector)
    if "<locals>" in cls.__qualname__ or not (cls is detector or _has_no_settings(detector)):
        return None
    module, file = cls.__module__, getattr(sys.modules.get(cls.__module__), "__file__", None)
    # pytest imports a test's module under a name that nothing else would find.
    if file and (source := Path(file).resolve()).is_relative_to(here := Path.cwd().resolve()):
        parts = source.relative_to(here).with_suffix("").parts
        if all(part.isidentifier() for part in parts):
            module = ".".join(parts).removesuffix(".__init__")
    return None if module == "__main__" else f"{module}:{cls.__qualname__}"


def _has_no_settings(detector: object) -> bool:
    """Say whether the class alone would make the same detector."""
    return not inspect.signature(type(detector)).parameters and not getattr(detector, "__dict__", 0)


def _quoted(word: str) -> str:
    return f'"{word}"' if " " in word else word


def _printable(text: str) -> str:
    """A detector's note may hold control characters, which YAML refuses even in a comment."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)
