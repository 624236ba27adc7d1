"""Write run.h5, result.json, junit.xml and report.html."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence

from harness.detection import Detector
from harness.record import Record, write_record
from harness.record.entries import Header, now
from harness.record.folder import OutputFolder
from harness.report.campaign_plots import campaign_plots
from harness.report.exhibit import Exhibit
from harness.report.figures import Plot, trial_plots
from harness.report.junit import junit_xml
from harness.report.model_plots import model_plots
from harness.report.page import embed, plot_style, render
from harness.report.wording import RATE_TITLES, format_rate, headline
from harness.result import Result
from harness.scoring.outcomes import describe, most_telling
from virtual_rig.canister.layout import Layout
from virtual_rig.progress import Progress

MAX_LISTED_TRIALS = 200


def write_outputs(
    folder: OutputFolder,
    header: Header,
    result: Result,
    choose_exhibits: Callable[[Record], Sequence[Exhibit]],
    progress: Progress,
    layout: Layout | None = None,
    detectors: Mapping[str, Detector] | None = None,
) -> None:
    """The journal goes last, so that a run that is killed here can still be resumed."""
    if not folder.record.exists():
        header = header.model_copy(update={"finished": now()})
        write_record(folder.record, header, result, folder.journal, progress)
    with Record(folder.record) as record:
        exhibits = choose_exhibits(record)
    folder.write(folder.path / "result.json", result.model_dump_json(indent=1) + "\n")
    folder.write(folder.path / "junit.xml", junit_xml(result))
    shown = []
    with plot_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # The tables have the name too.
        overview = _embedded(campaign_plots(result, layout)) if layout else []
        learned = _embedded(p for pair in (detectors or {}).items() for p in model_plots(*pair))
        for exhibit in exhibits:
            shown.append((exhibit, _embedded(trial_plots(exhibit))))
            progress("Drawing the report", len(shown), len(exhibits))
    page = render(
        "report.html.j2",
        header=header,
        result=result,
        headline=headline(result),
        overview=overview,
        learned=learned,
        exhibits=shown,
        listed=most_telling(result.trials, MAX_LISTED_TRIALS),
        record_sha256=record.sha256,
        rate_titles=RATE_TITLES,
        format_rate=format_rate,
        describe=describe,
    )
    folder.write(folder.path / "report.html", page)
    folder.drop_journal()


def _embedded(plots: Iterable[Plot]) -> list[dict[str, object]]:
    return [{"image": embed(p.figure), "caption": p.caption, "wide": p.wide} for p in plots]
