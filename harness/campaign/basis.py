"""What a run's claims rest on, in sentences."""

from collections.abc import Iterator

from harness.bench.wiring import BenchFile
from harness.result import Basis
from harness.scenario import Scenario
from harness.scenario.cases import DRAWS
from virtual_rig.canister.drawings import load_drawings
from virtual_rig.noise.scatter import Scatter
from virtual_rig.protocols import PROTOCOLS

_PROTOCOL_NOTES = {
    "blind": "The as-built variation and the drift of the blind protocol are assumed figures.",
    "published": (
        "The published protocol has no drift, gives each damage mode its own noise and lets "
        "sensors sit on the damage. It reproduces the dissertation and supports no claim."
    ),
    "ideal": "The ideal protocol has no scatter or drift, and supports no claim.",
}


def basis_of(scenario: Scenario, bench: BenchFile | None) -> Basis:
    return Basis(
        source="measured" if bench and not bench.simulated else "simulated",
        protocol=scenario.settings.protocol,
        fidelity=scenario.settings.fidelity,
        notes=tuple(_notes(scenario, bench)),
    )


def _notes(scenario: Scenario, bench: BenchFile | None) -> Iterator[str]:
    settings, setup = scenario.settings, scenario.cases[0].prepared_for
    if bench is None:
        yield "Each trial is a simulated canister of its own, with its own baseline and inspection."
    else:
        yield "All trials are on one canister and share one baseline, so they are not independent."
    if bench and not bench.simulated:
        yield "Detectors and thresholds were prepared on simulated canisters, as follows."
    yield _PROTOCOL_NOTES[settings.protocol]
    yield load_drawings(setup.model).description
    yield Scatter(setup.protocol, 0, setup.noise).description
    standard = PROTOCOLS[settings.protocol]
    changes = [
        f"{part}.{name} {value} (standard {getattr(getattr(standard, part), name)})"
        for part in ("as_built", "drift")
        for name, value in getattr(setup.protocol, part)
        if value != getattr(getattr(standard, part), name)
    ]
    if settings.noise_scale != 1:
        changes.append(f"noise_scale {settings.noise_scale:g}")
    if changes:
        yield f"The scenario OVERRIDES the protocol: {', '.join(changes)}."
    if scaled := dict.fromkeys(
        case.swept[0] if case.swept else case.name
        for case in scenario.cases
        if case.setup.protocol != case.prepared_for.protocol
    ):
        yield f"These cases OVERRIDE the protocol's drift or scatter: {'; '.join(scaled)}."
    named = (c not in DRAWS for case in scenario.cases for d in case.damage for c in d.cell)
    if settings.protocol == "blind" and any(named):
        yield "Some damage is in cells that the scenario names, so its place was not drawn blind."
