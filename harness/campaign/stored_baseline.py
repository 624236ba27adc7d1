"""A baseline from an earlier day, as for inspection before and after transport."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from harness.bench.wiring import BenchFile, read_bench
from harness.measurement import Problem
from harness.record import Journal, Record
from harness.record.entries import RepeatEntry, now
from harness.setup import Setup
from virtual_rig.errors import InputError
from virtual_rig.yaml_file import YamlFile

SHARED_BASELINE = "baseline"


def require_temperature(path: Path, baseline: RepeatEntry, temperature_c: float | None) -> None:
    if baseline.temperature_c is not None and temperature_c is None:
        raise InputError(
            f"{path}: this baseline was taken at {baseline.temperature_c:g} °C; "
            "give today's plate temperature with --temperature"
        )


def staleness(then: RepeatEntry, bench: BenchFile, temperature_c: float | None) -> list[Problem]:
    """Say whether a baseline is too old, or was taken too far from today's temperature."""
    problems = []
    age_days = (now() - then.taken) / timedelta(days=1)
    if not -1 <= age_days <= bench.baseline_max_age_days:
        message = f"it is {age_days:.0f} days old, and {bench.baseline_max_age_days:g} are allowed"
        problems.append(Problem("baseline_age", None, message))
    if then.temperature_c is not None and temperature_c is not None:
        change = temperature_c - then.temperature_c
        if abs(change) > (allowed := bench.baseline_max_temperature_change_c):
            message = f"the plate is {change:+g} °C from then, and {allowed:g} are allowed"
            problems.append(Problem("temperature", None, message))
    return problems


@dataclass(frozen=True)
class StoredBaseline:
    path: Path
    sha256: str
    entry: RepeatEntry
    bench: BenchFile

    @classmethod
    def open(cls, path: Path, bench: BenchFile, temperature_c: float | None) -> "StoredBaseline":
        with Record(path) as record:
            header = record.header
            if header.bench is None or SHARED_BASELINE not in record.surveys:
                raise InputError(f"{path}: it holds no baseline from a run with --bench")
            entries = record.entries(SHARED_BASELINE)
        entry = entries[0]
        if len(entries) < (wanted := entry.setup.measurement.repeats):
            raise InputError(f"{path}: its baseline ended after {len(entries)} of {wanted} repeats")
        if header.simulated != bench.simulated:
            kind = "simulated" if header.simulated else "measured"
            raise InputError(f"{path}: this baseline is {kind}, and the bench is not")
        require_temperature(path, entry, temperature_c)
        old_bench = read_bench(YamlFile.parse(header.bench, name=f"{path}, its bench"))
        return cls(path, record.sha256, entry, old_bench)

    def problems(
        self, bench: BenchFile, setup: Setup, temperature_c: float | None
    ) -> list[Problem]:
        """Say why it cannot stand for the canister today. Its samples are checked as any others."""
        problems, then = staleness(self.entry, bench, temperature_c), self.entry
        if (then.setup.positions_m, then.setup.measurement) != (
            setup.positions_m,
            setup.measurement,
        ):
            message = "its sensors' places or its measurement settings differ from this scenario's"
            problems.append(Problem("layout", None, message))
        old_sensors = self.bench.inputs()
        for name, sensor in bench.inputs(len(setup.sensors)).items():
            if name in old_sensors and old_sensors[name].serial != sensor.serial:
                message = (
                    f"it was taken with serial {old_sensors[name].serial!r}, not {sensor.serial!r}"
                )
                problems.append(Problem("layout", name, message))
        return problems

    def summary(self) -> str:
        then = self.entry
        at = (
            "an unrecorded temperature"
            if then.temperature_c is None
            else f"{then.temperature_c:g} °C"
        )
        return f"Taken on {then.taken:%Y-%m-%d} at {at}."

    def copy_into(self, journal: Journal) -> None:
        """Make the new record whole in itself."""
        with Record(self.path) as record:
            stored = zip(
                record.entries(SHARED_BASELINE), record.repeats(SHARED_BASELINE), strict=True
            )
            for index, (entry, repeat) in enumerate(stored):
                with journal.sample_writer(SHARED_BASELINE, index) as write:
                    for block in record.blocks(SHARED_BASELINE, index) if entry.samples else ():
                        write(block)
                journal.save(SHARED_BASELINE, index, repeat.frf, entry)
