"""``canister-hil check``."""

import json as json_format
import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from harness.cli.run import Flag
from harness.cli.terminal import say, show_table
from harness.ingest.options import ReadOptions
from virtual_rig.yaml_file import YamlFile

_SETTINGS_SUFFIXES = (".yaml", ".yml")
_MAIN_COLUMNS = ("name", "unit", "kind", "samples", "rate_hz", "range_hz", "rms", "force")


def check(
    file: str,
    /,
    *,
    json: Flag = False,
    reading: Annotated[ReadOptions | None, Parameter(name="*", negative=())] = None,
) -> int:
    """Show what is understood from a scenario, a bench file or a measurement file.

    A bench is also connected to and listened to. The shaker does not move. A scenario with
    --bench also shows how long it will take there and how many assemblies must be moved.

    Parameters
    ----------
    file
        A file, or a name from `canister-hil list`.
    json
        Print JSON instead of text.
    """
    understood = _understand(file, reading or ReadOptions(), in_full=json)
    if json:
        sys.stdout.write(json_format.dumps(understood, indent=1) + "\n")
    else:
        _show(understood)
    return 3 if understood.get("problems") else 0


def _understand(file: str, reading: ReadOptions, *, in_full: bool) -> dict[str, Any]:
    from harness.bench import built_in_benches, load_bench
    from harness.bench.suitability import check_suits, estimate_work
    from harness.scenario import load_scenario
    from harness.scenario.preview import preview

    path = Path(file)
    is_name = not path.is_file() and not path.suffix
    if is_name or path.suffix.lower() in _SETTINGS_SUFFIXES:
        if file.lower() in built_in_benches() if is_name else _is_bench(path):
            from harness.bench.inspection import inspect_bench

            return inspect_bench(load_bench(file))
        scenario = load_scenario(file)
        if reading.bench is None:
            return preview(scenario)
        bench = load_bench(reading.bench)
        check_suits(scenario, bench)
        return preview(scenario) | estimate_work(scenario, bench, scenario.settings.seed)

    from harness.ingest import describe

    described = describe(file, reading)
    if not in_full:
        described["channels"] = [
            {key: channel.get(key) for key in _MAIN_COLUMNS} for channel in described["channels"]
        ]
    return {key: value for key, value in described.items() if in_full or value}


def _is_bench(path: Path) -> bool:
    keys = YamlFile.read(path).content.keys()
    return "cases" not in keys and bool({"chassis", "shaker", "accelerometers", "limits"} & keys)


def _show(understood: dict[str, Any]) -> None:
    for key, value in understood.items():
        title = key.replace("_", " ")
        if isinstance(value, list) and value and isinstance(value[0], dict):
            columns = list(dict.fromkeys(column for row in value for column in row))
            say(f"{title}:")
            show_table(columns, ([_plain(row.get(column)) for column in columns] for row in value))
        elif key in ("notes", "warnings"):
            for line in value:
                say(f"{key[:-1]}: {line}", style="yellow" if key == "warnings" else "")
        else:
            say(f"{title}: {_plain(value)}")


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_plain(item)}" for key, item in value.items()) or "none"
    if isinstance(value, list | tuple):
        return ", ".join(map(_plain, value)) or "none"
    if isinstance(value, float):
        return f"{value:.6g}"
    return "–" if value is None else str(value)
