"""``canister-hil list``."""

from harness.bench import built_in_benches
from harness.cli.terminal import say, show_table
from harness.detectors import BUILT_IN
from harness.scenario import built_in_scenarios
from virtual_rig.canister.drawings import preset_names
from virtual_rig.yaml_file import YamlFile


def list_built_in() -> int:
    """List the built-in scenarios, detectors, models and bench files."""
    scenarios = built_in_scenarios().items()
    show_table(
        ["Scenario", ""],
        ((name, YamlFile.read(path).content["description"]) for name, path in scenarios),
    )
    say()
    show_table(["Detector", ""], ((name, about) for name, (_, about) in BUILT_IN.items()))
    say()
    say(f"Models: {', '.join(preset_names())}")
    say()
    show_table(["Bench", "File to copy"], built_in_benches().items())
    return 0
