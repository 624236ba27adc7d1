"""Surveys to learn from, and baselines with their inspections."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.detection import Survey
from harness.formats.recording import listed
from harness.ingest.grids import on_one_grid, on_same_lines
from harness.ingest.matching import refuse_copies, with_matched_sensors
from harness.ingest.options import Reading, ReadOptions
from harness.ingest.paths import Paths, Source, expand
from harness.ingest.reader import Reader
from harness.ingest.takes import Take
from harness.measurement import Repeat
from harness.record import is_record
from harness.setup import Setup
from virtual_rig.canister.drawings import load_drawings
from virtual_rig.canister.layout import Layout
from virtual_rig.progress import Progress, no_progress


@dataclass(frozen=True, eq=False)
class Group:
    """The repeats of one survey, each with its file's name.

    ``layout`` is None without positions. ``setup`` and ``simulated`` are known of a run's.
    """

    name: str
    repeats: tuple[tuple[str, Repeat], ...]
    layout: Layout | None = None
    setup: Setup | None = None
    simulated: bool | None = None

    def survey(self) -> Survey:
        return Survey.of([repeat for _, repeat in self.repeats], self.layout)


@dataclass(frozen=True, eq=False)
class Comparison:
    """(baseline, inspection) pairs with the same sensors and lines, and what to tell the user.

    All share one baseline, unless a run record is set against itself: then each trial has its own.
    """

    pairs: tuple[tuple[Group, Group], ...]
    notes: tuple[str, ...]
    baseline_files: Sequence[Source]
    inspection_files: Sequence[Source]


def read_groups(
    paths: Paths,
    options: ReadOptions | None = None,
    *,
    progress: Progress = no_progress,
    notes: list[str] | None = None,
) -> list[Group]:
    """Return one group of all plain files, and one for each survey of a run record, to learn from.

    Files with different frequency lines are refused, since resampling would change their scatter.
    Notes for the user are appended to ``notes``.
    """
    sources = expand(paths)
    with Reader(Reading.of(options), progress) as reader:
        surveys = {"files": [take for file in reader.files(sources, "Reading") for take in file]}
        surveys |= _recorded(reader, sources, None)
    groups = [
        group
        for name, takes in surveys.items()
        if takes
        for group in _aligned({name: takes}, on_same_lines, reader)
    ]
    if notes is not None:
        notes += dict.fromkeys(reader.notes)
    return groups


def read_comparison(
    baseline: Paths,
    inspection: Paths,
    options: ReadOptions | None = None,
    *,
    each: bool = False,
    band: tuple[float, float] | None = None,
    layout: Layout | None = None,
    progress: Progress = no_progress,
) -> Comparison:
    """Read a baseline and its inspections: one of all files, or with ``each`` one for each file.

    Each survey of a run record is an inspection of its own. Nothing is cut to ``band``, but the
    files' ranges may differ freely outside it. ``layout`` is the basket, if not the mock-up's or
    that of a run record's model.
    """
    before, after = expand(baseline), expand(inspection)
    with Reader(Reading.of(options, layout), progress) as reader:
        if _is_one_record(before, after):
            return Comparison(_trials(reader, before[0]), (), before, after)
        reference = [take for file in reader.files(before, "Reading the baseline") for take in file]
        reference += _recorded_baseline(reader, before)
        files = list(reader.files(after, "Reading the inspection"))
        recorded = _recorded(reader, after, "inspection")
    if each or len(files) == 1:
        names = _short_names(file[0].path for file in files)
        paths = Counter(file[0].path for file in files)
        inspections = {
            names[first.path] + f"#{first.part}" * (paths[first.path] > 1): [first, *rest]
            for first, *rest in files
        }
    else:
        inspections = {"inspection": [take for file in files for take in file]} if files else {}
    surveys = {"": reference, **inspections, **recorded}
    first, *others = _aligned(surveys, partial(on_one_grid, band=band), reader)
    pairs = tuple((first, other) for other in others)
    return Comparison(pairs, tuple(reader.notes), before, after)


def _is_one_record(before: Sequence[Source], after: Sequence[Source]) -> bool:
    sources = [*before, *after]
    is_whole = len(sources) == 2 and not any(source.part for source in sources)
    return is_whole and before[0].path.samefile(after[0].path) and is_record(before[0].path)


def _trials(reader: Reader, source: Source) -> tuple[tuple[Group, Group], ...]:
    names = reader.survey_names(source)
    groups = {}
    for done, name in enumerate(names, start=1):
        groups[name] = _group(f"{source.path.name}#{name}", reader.survey(source, name), reader)
        reader.progress("Reading the record", done, len(names))
    trials = reader.record(source).trials
    return tuple((groups[t.baseline or ""], groups[t.inspection or ""]) for t in trials)


def _recorded(reader: Reader, sources: Sequence[Source], role: str | None) -> dict[str, list[Take]]:
    records = [source for source in sources if is_record(source.path)]
    short = _short_names(source.path for source in records)
    return {
        f"{short[source.path]}#{name}": reader.survey(source, name)
        for source in records
        for name in reader.survey_names(source, role)
    }


def _recorded_baseline(reader: Reader, sources: Sequence[Source]) -> list[Take]:
    takes = []
    for source in (source for source in sources if is_record(source.path)):
        names = reader.survey_names(source, "baseline")
        if len(names) > 1 and not source.part:
            names = names[:1]
            reader.notes.append(f"{source.path.name}: its first baseline was used, #{names[0]}")
        takes += [take for name in names for take in reader.survey(source, name)]
    return takes


def _aligned(
    surveys: dict[str, list[Take]],
    to_grid: Callable[[Sequence[Take]], list[Take]],
    reader: Reader,
) -> list[Group]:
    takes = [take for survey in surveys.values() for take in survey]
    with_matched_sensors(takes)  # The plainer complaint comes first.
    takes = with_matched_sensors(to_grid(takes))
    refuse_copies(takes)
    files: dict[str, dict[str, None]] = defaultdict(dict)
    short = _short_names(take.path for take in takes)
    for take in takes:
        for note in take.notes:
            files[note][short[take.path]] = None
    reader.notes += [f"{listed(list(names), 3)}: {note}" for note, names in files.items()]
    remaining = iter(takes)
    return [
        _group(name or "baseline", [next(remaining) for _ in survey], reader)
        for name, survey in surveys.items()
    ]


def _group(name: str, takes: Sequence[Take], reader: Reader) -> Group:
    short = _short_names(take.path for take in takes)
    repeats = [(short[t.path] + f"#{t.part}" * bool(t.part), t.repeat) for t in takes]
    origins = {take.origin.simulated if take.origin else None for take in takes}
    simulated = True if True in origins else None if None in origins else False
    setup = takes[0].setup
    is_whole = all(take.setup and take.setup.sensors == take.repeat.sensors for take in takes)
    layout = None if takes[0].repeat.positions_m is None else reader.options.layout
    if setup and setup.model and layout == Layout():
        layout = load_drawings(setup.model).layout
    return Group(name, tuple(repeats), layout, setup if is_whole else None, simulated)


def _short_names(paths: Iterable[Path]) -> dict[Path, str]:
    """Return each file's name, or its whole path where two share a name."""
    distinct = set(paths)
    counts = Counter(path.name for path in distinct)
    return {path: path.name if counts[path.name] == 1 else path.as_posix() for path in distinct}
