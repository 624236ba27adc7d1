"""Time and peak memory as users meet them, at a small, the usual and ten times the usual size.

Run ``python benchmarks/interfaces.py [WORD ...]`` for the jobs whose names hold a word. Each job
is a new process, and its memory includes its workers'. Detectors are trained beforehand.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import yaml

from harness import analyze, load_scenario, run
from virtual_rig import Canister

COMMAND = [sys.executable, "-m", "harness"]
BENCHMARKS = Path(__file__).parent
MISSING = [{"cell": "random", "mode": "missing_assembly"}]
QUICK_RMSE = [{"name": "rmse", "options": {"threshold": 3}}]
# With a requirement, one invalid trial in thousands does not make the run invalid.
LENIENT = {"false_calls": 0.05}
Job = Callable[[int], list[str]]


def scenario(**content: object) -> str:
    Path("scenario.yaml").write_text(yaml.safe_dump({"name": "benchmark", **content}))
    return "scenario.yaml"


def running(path: str, *options: str) -> list[str]:
    return [*COMMAND, "run", path, "--out", "out", *options]


def one_trial(duration_s: int) -> str:
    measurement = {"duration_s": duration_s, "repeats": 2}
    return scenario(measurement=measurement, detectors=QUICK_RMSE, cases=[{"name": "healthy"}])


def campaign(detector: str, trials: int) -> list[str]:
    def write(each: int) -> str:
        cases = [{"name": "healthy"}, {"name": "missing", "damage": MISSING}]
        cases = [case | {"trials": each} for case in cases]
        return scenario(fidelity="spectra", detectors=[detector], cases=cases, require=LENIENT)

    run(load_scenario(write(1)))
    return running(write(trials // 2))


def short_trials(trials: int) -> str:
    measurement, cases = {"duration_s": 3, "repeats": 1}, [{"name": "healthy", "trials": trials}]
    return scenario(measurement=measurement, detectors=QUICK_RMSE, cases=cases, require=LENIENT)


def many_cases(cases: int) -> str:
    listed = [{"name": f"case {n}", "damage": [dict(MISSING[0])]} for n in range(cases)]
    return scenario(protocol="published", fidelity="spectra", detectors=QUICK_RMSE, cases=listed)


def frf_tables(files: int) -> list[str]:
    frequency_hz, rng = np.arange(1.0, 2001), np.random.default_rng(files)
    level_db = 20 * np.log10(abs(Canister().accelerance([], ["FA20"], frequency_hz)[0]))
    for role, count in (("baseline", 20), ("inspection", files)):
        Path(role).mkdir()
        for number in range(count):
            table = np.c_[frequency_hz, rng.normal(level_db), np.zeros_like(level_db)]
            header = "Frequency [Hz],Magnitude [dB],Phase [deg]"
            np.savetxt(f"{role}/{number}.csv", table, "%.6g", ",", header=header, comments="")
    analyze("baseline", "inspection/0.csv")
    return [*COMMAND, "analyze", "--baseline", "baseline", "--inspection", "inspection", "--each"]


def time_records(duration_s: int, verb: str) -> list[str]:
    run(one_trial(duration_s), out="made")
    convert = [*COMMAND, "convert", "made/run.h5#t1-baseline", "baseline.tdms"]
    if verb == "convert":
        return convert
    subprocess.run(convert, check=True, capture_output=True)
    files = ["--baseline", "baseline.tdms", "--inspection", "made/run.h5"]
    return [*COMMAND, "analyze", *files, "--detector", "rmse", "--threshold", "3"]


def streaming(minutes: int, over_grpc: bool) -> list[str]:
    lines = [f"import sys; sys.path.append({str(BENCHMARKS)!r})", "from chassis import *"]
    lines += ["with VirtualRig(sensors=FIFTEEN_SENSORS) as rig:"]
    if over_grpc:
        lines += [
            "  import grpc",
            "  with rig.serve() as address, grpc.insecure_channel(address) as channel:",
            "    options = nidaqmx.GrpcSessionOptions(channel, '')",
            f"    streamed(16, 512, minutes={minutes}, grpc_options=options)",
        ]
    else:
        lines += [f"  streamed(16, 512, minutes={minutes})"]
    return [sys.executable, "-c", "\n".join(lines)]


def bench_tests(tests: int) -> list[str]:
    Path("test_bench.py").write_text(
        "import pytest\n"
        "pytestmark = pytest.mark.bench(measurement={'duration_s': 10, 'repeats': 1})\n"
        f"@pytest.mark.parametrize('number', range({tests}))\n"
        "def test_survey(bench, number):\n"
        "    assert bench.survey().repeats == 1\n"
    )
    return [sys.executable, "-m", "pytest", "-q", "test_bench.py"]


def from_python(duration_s: int) -> list[str]:
    return [sys.executable, "-c", f"import harness; harness.run({one_trial(duration_s)!r})"]


def from_cold(name: str) -> list[str]:
    shutil.rmtree(os.environ["CANISTER_HIL_CACHE"], ignore_errors=True)
    return running(name)


JOBS: dict[str, tuple[Job, tuple[int, ...]]] = {
    "--help": (lambda _: [*COMMAND, "--help"], (1,)),
    "list": (lambda _: [*COMMAND, "list"], (1,)),
    "check, cases": (lambda n: [*COMMAND, "check", many_cases(n)], (2, 10, 100)),
    "run four-missing, empty cache": (lambda _: from_cold("four-missing"), (1,)),
    "run demo, empty cache": (lambda _: from_cold("demo"), (1,)),
    "run, seconds a measurement": (lambda s: running(one_trial(s)), (6, 60, 600)),
    "run from Python, seconds a measurement": (from_python, (6, 60, 600)),
    "run, cases": (lambda n: running(many_cases(n)), (2, 10, 100)),
    "run, trials through nidaqmx": (lambda n: running(short_trials(n)), (3, 30, 300)),
    "campaign of rmse, trials": (partial(campaign, "rmse"), (100, 1000, 10_000)),
    "campaign of locator, trials": (partial(campaign, "locator"), (10, 100, 1000)),
    "analyze, FRF tables": (frf_tables, (4, 40, 400)),
    "analyze, seconds a record": (partial(time_records, verb="analyze"), (6, 60, 600)),
    "convert, seconds a record": (partial(time_records, verb="convert"), (6, 60, 600)),
    "nidaqmx in process, minutes": (partial(streaming, over_grpc=False), (1, 6, 60)),
    "nidaqmx over gRPC, minutes": (partial(streaming, over_grpc=True), (1, 2, 20)),
    "pytest, surveys": (bench_tests, (1, 5, 50)),
}


def measure(command: list[str]) -> str:
    start, peak = time.perf_counter(), 0
    with Path("log").open("w") as log:
        process = psutil.Popen(command, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.1)
    seconds, printed = time.perf_counter() - start, Path("log").read_text()
    # Status 1 is a verdict, unless Python crashed.
    if process.wait() not in (0, 1) or "Traceback" in printed or " failed" in printed:
        raise SystemExit(f"{command} failed:\n{printed[-3000:]}")
    return f"{seconds:.2f} s, {peak / 1e6:.0f} MB"


def main(words: list[str]) -> None:
    home = Path.cwd()
    with tempfile.TemporaryDirectory() as cache:
        os.environ["CANISTER_HIL_CACHE"] = cache
        for name, (job, sizes) in JOBS.items():
            if words and not any(word in name for word in words):
                continue
            cells = []
            for size in sizes:
                with tempfile.TemporaryDirectory() as folder:
                    os.chdir(folder)
                    cells.append(f"{size:,}: " * (len(sizes) > 1) + measure(job(size)))
                    os.chdir(home)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
