"""The rig checks that a scenario asks for, each repeated for as long as the operator wishes."""

from harness.bench.rig_checks import run_rig_check
from harness.bench.station import Station
from harness.bench.steps import Loading
from harness.record.folder import OutputFolder
from harness.result import Check
from harness.scenario import Scenario
from virtual_rig.streams import derive_seed


def check_rig(
    scenario: Scenario, station: Station, seed: int, folder: OutputFolder | None
) -> list[Check]:
    """Stop at the first check that does not pass. A resumed run skips those that did."""
    setup = scenario.cases[0].setup
    checks = folder.passed_rig_checks() if folder else []
    is_ready, attempt = False, 0
    while len(checks) < len(scenario.settings.rig_checks):
        if not is_ready:
            station.arrange(
                Loading((), derive_seed(seed, "rig checks", attempt), setup.temperature_c)
            )
            station.settle()
        check = run_rig_check(scenario.settings.rig_checks[len(checks)], station, setup)
        if is_ready := not check.problems:
            checks.append(check)
            if folder:
                folder.save_rig_checks(checks)
        elif station.operator.will_measure_again(check.problems):
            attempt += 1
        else:
            return [*checks, check]
    return checks
