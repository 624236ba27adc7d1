"""Read a scenario and check all of it, so that nothing is found wrong after hours of measuring."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from os import PathLike
from pathlib import Path

from harness.detectors import SCENARIO_DEFAULTS, find_built_in
from harness.scenario.cases import DRAWS, Case, Trial, draw_damage, draw_trials
from harness.scenario.schema import (
    MAX_TRIALS,
    CaseEntry,
    DamageEntry,
    DetectorEntry,
    Point,
    ScenarioFile,
)
from harness.scenario.sweeps import sweep_case, vary
from harness.setup import MAX_SENSORS, Setup
from virtual_rig.canister.drawings import Drawings, load_drawings
from virtual_rig.canister.layout import Layout
from virtual_rig.errors import InputError
from virtual_rig.faults import Fault
from virtual_rig.protocols import PROTOCOLS, Protocol
from virtual_rig.streams import stream
from virtual_rig.yaml_file import Place, YamlFile


@dataclass(frozen=True)
class Scenario:
    """A checked scenario: its ``settings`` as written, and its ``cases`` with sweeps expanded."""

    source: YamlFile
    settings: ScenarioFile
    drawings: Drawings
    cases: tuple[Case, ...]
    detectors: tuple[DetectorEntry, ...]

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def layout(self) -> Layout:
        return self.drawings.layout

    @property
    def trial_count(self) -> int:
        return sum(case.trials for case in self.cases)

    def trials(self, seed: int) -> Iterator[Trial]:
        return draw_trials(self.cases, self.drawings, seed)

    def trials_behind(self, rate: str) -> int:
        """Return how many trials count towards a rate that ``require`` can name."""
        return sum(
            case.trials
            for case in self.cases
            if not case.expects_invalid and bool(case.damage) != (rate == "false_calls")
        )


def built_in_scenarios() -> dict[str, Path]:
    folder = Path(str(files("harness.scenarios")))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_scenario(source: str | PathLike[str]) -> Scenario:
    """Load a scenario file, or a built-in scenario by its name."""
    path, built_in = Path(source), built_in_scenarios()
    if not path.is_file() and str(source).lower() in built_in:
        path = built_in[str(source).lower()]
    if not path.exists():
        close = difflib.get_close_matches(str(source), built_in, n=1)
        hint = f"did you mean {close[0]}?" if close else "canister-hil list shows the built-in ones"
        raise InputError(f"{source}: there is no such file or built-in scenario; {hint}")
    return read_scenario(YamlFile.read(path), path.parent)


def read_scenario(source: YamlFile, folder: Path) -> Scenario:
    """Check a parsed file, whose relative paths start from ``folder``."""
    return _Reader(source, folder).scenario()


class _Reader:
    def __init__(self, source: YamlFile, folder: Path) -> None:
        self.source, self.folder = source, folder
        self.settings = source.validate(ScenarioFile)
        model = self.settings.model
        with source.at("model"):
            self.model = self._beside(model) if model and (folder / model).exists() else model
            self.drawings = load_drawings(self.model)
        self.layout = self.drawings.layout

    def scenario(self) -> Scenario:
        cases: dict[str, Case] = {}
        for index, entry in enumerate(self.settings.cases):
            for case in self._cases(entry, ("cases", index)):
                if cases.setdefault(case.name, case) is not case:
                    raise self.source.error(
                        ("cases", index), f"two cases are named {case.name!r}; rename one"
                    )
        scenario = Scenario(
            self.source, self.settings, self.drawings, tuple(cases.values()), self._detectors()
        )
        if scenario.trial_count > MAX_TRIALS:
            raise self.source.error(("cases",), f"more than the limit of {MAX_TRIALS:,} trials")
        for rate in self.settings.require.targets if self.settings.require else ():
            if not scenario.trials_behind(rate):
                kind = "healthy" if rate == "false_calls" else "damaged"
                raise self.source.error(("require", rate), f"{rate} needs a {kind} case; add one")
        if self.settings.require and any(case.invariants for case in scenario.cases):
            raise self.source.error(
                ("require",), "invariants must hold in every trial; remove them, or require"
            )
        if self.settings.fidelity == "spectra":
            self._check_spectra_suffice()
        return scenario

    def _beside(self, name: str) -> str:
        return str((self.folder / name).resolve())

    def _existing_folder(self, name: str | None, place: Place) -> str | None:
        with self.source.at(*place):
            if name and not (self.folder / name).is_dir():
                raise InputError(f"there is no folder {name!r} beside this file")
        return self._beside(name) if name else None

    def _detectors(self) -> tuple[DetectorEntry, ...]:
        entries: dict[str, DetectorEntry] = {}
        written = self.settings.detectors or [DetectorEntry(name=n) for n in SCENARIO_DEFAULTS]
        for index, entry in enumerate(written):
            trained = self._existing_folder(entry.trained, ("detectors", index, "trained"))
            with self.source.at("detectors", index):
                name = find_built_in(entry.name)
                if (label := entry.label or name) in entries:
                    raise InputError(f"{label} is listed twice; give each a label of its own")
            entries[label] = entry.model_copy(
                update={"name": name, "label": label, "trained": trained}
            )
        return tuple(entries.values())

    def _protocol(self) -> Protocol:
        protocol = PROTOCOLS[self.settings.protocol]
        changes: dict[str, object] = {"scatter_scale": self.settings.noise_scale}
        for part in ("as_built", "drift"):
            if (override := getattr(self.settings, part)) is not None:
                given = override.model_dump(exclude_unset=True)
                changes[part] = getattr(protocol, part).model_copy(update=given)
        return protocol.model_copy(update=changes)

    def _band_hz(self) -> tuple[float, float]:
        top_hz = min(self.settings.measurement.high_hz, self.drawings.max_frequency_hz)
        low, high = self.settings.band_hz or (0.0, top_hz)
        if not low + 20 <= high <= top_hz:
            raise self.source.error(
                ("band_hz",),
                f"band_hz is {low:g} to {high:g}; give [low, high], at least 20 Hz apart and "
                f"within the 0 to {top_hz:g} Hz that both the drive and the model cover",
            )
        return low, high

    def _positions_m(
        self, sensors: list[str | Point], at: Place
    ) -> tuple[tuple[float, float], ...]:
        positions: list[tuple[float, float]] = []
        for index, sensor in enumerate(sensors):
            place = sensor if isinstance(sensor, str) else [(sensor.x_mm / 1e3, sensor.y_mm / 1e3)]
            with self.source.at(*at, index):
                for x, y in self.layout.positions_m(place).tolist():
                    if (x, y) in positions:
                        raise InputError("two sensors are in the same place; move or remove one")
                    positions.append((x, y))
                if len(positions) > MAX_SENSORS:
                    raise InputError(f"too many sensors; the chassis has room for {MAX_SENSORS}")
        return tuple(positions)

    def _cases(self, entry: CaseEntry, at: Place) -> list[Case]:
        settings = self.settings
        sensors_at = (*at, "sensors") if entry.sensors else ("sensors",)
        setup = Setup(
            protocol=self._protocol(),
            positions_m=self._positions_m(entry.sensors or settings.sensors, sensors_at),
            measurement=settings.measurement,
            band_hz=self._band_hz(),
            model=self.model,
            noise=self._existing_folder(settings.noise, ("noise",)),
            temperature_c=settings.temperature_c,
        )
        case = Case(
            name=entry.name,
            trials=entry.trials,
            setup=setup,
            prepared_for=setup,
            temperature_c=setup.temperature_c
            if entry.temperature_c is None
            else entry.temperature_c,
            damage=tuple(self._damage(d, (*at, "damage", i)) for i, d in enumerate(entry.damage)),
            faults=tuple(entry.faults),
            expects_invalid=entry.expect == "invalid",
            invariants=tuple(entry.invariants),
        )
        for setting in ("drift_scale", "noise_scale"):
            if (scale := getattr(entry, setting)) is not None:
                with self.source.at(*at, setting):
                    case = vary(case, setting, scale)
        with self.source.at(*at, "sweep"):
            cases = sweep_case(case, entry.sweep) if entry.sweep else [case]
        for case in cases:
            with self.source.at(*at, "damage"):
                draw_damage(case.damage, self.drawings, case.setup, stream(0))
            for index, fault in enumerate(case.faults):
                with self.source.at(*at, "faults", index):
                    check_fault(fault, case.setup)
        return cases

    def _damage(self, entry: DamageEntry, at: Place) -> DamageEntry:
        cells = []
        for index, typed in enumerate(entry.cell):
            word = re.sub(r"[\s-]+", "_", typed.strip().lower())
            with self.source.at(*at, "cell", index):
                if word == "under_sensor" and self.settings.protocol == "blind":
                    raise InputError(
                        "the blind protocol draws damage without regard to the sensors; "
                        "use cell: random, or protocol: published"
                    )
                cells.append(word if word in DRAWS else self.layout.find_cell(typed))
        return entry.model_copy(update={"cell": cells})

    def _check_spectra_suffice(self) -> None:
        settings, measurement = self.settings, self.settings.measurement
        needs_samples: dict[Place, bool] = {
            ("rig_checks",): bool(settings.rig_checks),
            ("measurement", "drive"): measurement.drive != "random",
            ("measurement", "estimator"): measurement.estimator != "H1",
        }
        for index, case in enumerate(settings.cases):
            needs_samples["cases", index, "faults"] = bool(case.faults)
            needs_samples["cases", index, "invariants"] = "common_scale" in case.invariants
        for place, needed in needs_samples.items():
            if needed:
                raise self.source.error(
                    place, f"spectra fidelity cannot simulate this {place[-1]} setting; "
                    "set fidelity: samples"
                )  # fmt: skip


def check_fault(fault: Fault, setup: Setup) -> None:
    fault.channel_indices(len(setup.sensors))
    if fault.start_s >= setup.measurement.duration_s:
        raise InputError(
            f"the fault starts at {fault.start_s:g} s, when the measurement is over; "
            f"give a start_s below {setup.measurement.duration_s:g}"
        )
