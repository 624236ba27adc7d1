"""The output folder: never overwritten, and able to take a run up again where it stopped."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from harness.record.entries import Header, now
from harness.record.journal import Journal
from harness.result import Check, TrialResult
from virtual_rig.errors import InputError
from virtual_rig.whole_file import whole_file

RECORD = "run.h5"
OUTPUTS = ("result.json", "report.html", "junit.xml", RECORD)
_MUST_MATCH = ("scenario", "bench", "seed", "detectors", "stored_baseline_sha256", "model_hashes")


@dataclass(frozen=True)
class OutputFolder:
    path: Path

    @property
    def record(self) -> Path:
        return self.path / RECORD

    @property
    def journal(self) -> Journal:
        return Journal(self.path / "unfinished")

    @property
    def is_finished(self) -> bool:
        has_outputs = all((self.path / name).exists() for name in OUTPUTS)
        return has_outputs and not self._header_path.exists()

    def claim(self) -> None:
        """Make the folder, unless that would put other results at risk."""
        if self._header_path.exists():
            raise InputError(
                f"{self.path} holds an unfinished run; go on with --resume, or give another --out"
            )
        for name in OUTPUTS:
            if (self.path / name).exists():
                raise InputError(f"{self.path / name} already exists; give another --out")
        journal = self.journal.folder  # It is deleted when the run ends.
        if journal.is_file() or set(journal.glob("*")) - set(journal.glob("header.json.*.partial")):
            raise InputError(f"{journal} already exists; move it, or give another --out")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(
                f"{self.path}: cannot be the output folder: {error.strerror}"
            ) from None

    def begin(self, header: Header, *, resume: bool) -> Header:
        """Return the header that the run goes on under."""
        if resume and self._header_path.exists():
            try:
                begun = Header.model_validate_json(self._header_path.read_bytes())
            except ValidationError:
                raise InputError(
                    f"{self._header_path} is damaged, so the run cannot go on; give another --out"
                ) from None
            self.check_same_run(begun, header)
            header = begun.model_copy(update={"resumed": [*begun.resumed, now()]})
            for leftover in self.path.glob(f"{RECORD}.*.partial"):
                leftover.unlink()
        else:
            self.claim()
            self.journal.folder.mkdir(exist_ok=True)
        self.write(self._header_path, header.model_dump_json())
        return header

    def check_same_run(self, begun: Header, asked: Header) -> None:
        for key in _MUST_MATCH:
            if getattr(begun, key) != getattr(asked, key):
                raise InputError(
                    f"{self.path} was begun with other {key.replace('_', ' ')} settings; "
                    "resume with the same files and options, or give another --out"
                )

    def finished_trials(self) -> dict[int, TrialResult]:
        """The log does not wait for the disk, so a power cut can spoil any of its last lines."""
        if not self._trials_path.exists():
            return {}
        trials, whole_lines = {}, []
        for line in self._trials_path.read_bytes().splitlines():
            with suppress(ValidationError):
                trial = TrialResult.model_validate_json(line)
                trials[trial.number] = trial
                whole_lines.append(line + b"\n")
        self.write(self._trials_path, b"".join(whole_lines))
        return trials

    def add_trial(self, trial: TrialResult, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            (self.journal.folder / name).parent.mkdir(exist_ok=True)
            self.write(self.journal.folder / name, content)
        with self._trials_path.open("ab") as log:
            log.write(trial.model_dump_json().encode() + b"\n")

    def passed_rig_checks(self) -> list[Check]:
        path = self._checks_path
        return TypeAdapter(list[Check]).validate_json(path.read_bytes()) if path.exists() else []

    def save_rig_checks(self, checks: list[Check]) -> None:
        self.write(self._checks_path, TypeAdapter(list[Check]).dump_json(checks))

    def write(self, path: Path, content: str | bytes) -> None:
        with whole_file(path) as file:
            file.write(content.encode() if isinstance(content, str) else content)

    def drop_journal(self) -> None:
        if self.journal.folder.exists():
            shutil.rmtree(self.journal.folder)

    @property
    def _header_path(self) -> Path:
        return self.journal.folder / "header.json"

    @property
    def _trials_path(self) -> Path:
        return self.journal.folder / "trials.jsonl"

    @property
    def _checks_path(self) -> Path:
        return self.journal.folder / "rig-checks.json"
