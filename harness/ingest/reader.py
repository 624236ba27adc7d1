"""From the paths that a user typed to takes."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Self

from harness.formats import naming, open_recordings
from harness.formats.recording import NoMeasurementError, listed
from harness.ingest.channels import matching
from harness.ingest.options import Reading
from harness.ingest.origins import Origin, Origins, origin_in
from harness.ingest.paths import Source
from harness.ingest.takes import Scale, Take, take_of
from harness.record import Record, is_record
from virtual_rig.errors import InputError
from virtual_rig.progress import Progress


class Reader:
    """Reads files, and keeps run records open so that each is verified once."""

    def __init__(self, options: Reading, progress: Progress) -> None:
        self.options, self.progress = options, progress
        self.notes: list[str] = []
        self._records: dict[Path, Record] = {}
        self._origins = cache(Origins.read)
        self._open = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._open.close()

    def files(self, sources: Sequence[Source], label: str) -> Iterator[list[Take]]:
        """Yield the takes of each source that is not a run record."""
        plain = [source for source in sources if not is_record(source.path)]
        found = False
        for done, source in enumerate(plain, start=1):
            try:
                yield self._takes(source)
                found = True
            except NoMeasurementError as error:
                if source.is_named or (done == len(sources) and not found):
                    raise
                self.notes.append(f"left out {error}")
            if len(plain) > 1:
                self.progress(label, done, len(plain))

    def _takes(self, source: Source) -> list[Take]:
        takes = []
        with open_recordings(source.path, self.options.hints) as recordings:
            chosen = source.choose([recording.name for recording in recordings])
            for index, recording in enumerate(recordings):
                if recording.name in chosen:
                    take = take_of(recording, source.path, index, self.options, self.progress)
                    takes.append(replace(take, part=recording.name * (len(recordings) > 1)))
        if len(takes) > 1 and not source.part:
            takes[0].notes.append(
                f"{listed(chosen, 4)} were taken as repeats; FILE#{chosen[0]} would choose one"
            )
        if origin := self._origins(source.path.parent).of(source.path):
            return [self._as_exported(take, origin) for take in takes]
        return takes

    def _as_exported(self, take: Take, origin: Origin) -> Take:
        entry, settings = origin.entry, origin.entry.setup.measurement
        is_as_run = take.rate_hz is None or (
            (settings.drive, settings.estimator, self.options.window) == ("random", "H1", None)
        )
        problems = tuple(dict.fromkeys(entry.problems + take.repeat.problems))
        take.notes.extend(["simulated, and exported from a run"] if origin.simulated else [])
        repeat = replace(take.repeat, problems=problems)
        return replace(take, repeat=repeat, setup=entry.setup if is_as_run else None, origin=origin)

    def record(self, source: Source) -> Record:
        if (path := source.path.resolve()) not in self._records:
            self._records[path] = self._open.enter_context(Record(source.path))
        return self._records[path]

    def survey_names(self, source: Source, role: str | None = None) -> list[str]:
        """Return the surveys named after ``#``, or else those of the record's trials."""
        record = self.record(source)
        if source.part:
            return source.choose(record.surveys)
        roles = [role] if role else ["baseline", "inspection"]
        names = [getattr(trial, role) for trial in record.trials for role in roles]
        if not names:
            raise InputError(f"{source.path}: this record holds results, but no measurements")
        return list(dict.fromkeys(names))

    def survey(self, source: Source, name: str) -> list[Take]:
        record = self.record(source)
        takes: list[Take] = []
        for entry, repeat in zip(record.entries(name), record.repeats(name), strict=True):
            origin = origin_in(record, name, len(takes), entry)
            scales = (Scale(),) * len(repeat.sensors)
            take = Take(record.path, origin.part, repeat, scales, setup=entry.setup, origin=origin)
            if self.options.window:
                take.notes.append("its stored FRFs are used, so --window has no effect")
            with naming(source.path):
                typed = self.options.channel or ["*"]
                wanted = {
                    name for one in typed for name in matching(repeat.sensors, one, "--channel")
                }
            rows = [row for row, sensor in enumerate(repeat.sensors) if sensor in wanted]
            takes.append(take.with_sensors(rows, [repeat.sensors[row] for row in rows]))
        return takes
