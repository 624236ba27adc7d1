"""What a test run must be like before it may reach a bench."""

import os
import sys

import pytest

from harness.bench import BenchFile, load_bench
from harness.bench.steps import Operator
from virtual_rig.errors import InputError, RigError


def bench_of_run(config: pytest.Config) -> BenchFile:
    try:
        bench = load_bench(config.getoption("--bench"))
    except InputError as error:
        raise pytest.UsageError(str(error)) from None
    if not bench.simulated and (is_worker() or config.getoption("dist", "no") != "no"):
        raise pytest.UsageError(
            f"the bench {bench.name!r} has one canister, so cannot run parallel tests; add -n 0"
        )
    return bench


def is_worker() -> bool:
    return "PYTEST_XDIST_WORKER" in os.environ


def check_operator(config: pytest.Config, bench: BenchFile, operator: Operator | None) -> None:
    is_captured = config.getoption("capture", "no") != "no" or is_worker()
    if operator is None and bench.operator == "person" and is_captured:
        raise InputError(
            f"the bench {bench.name!r} prompts an operator, whom pytest would hide; add -s"
        )


def refuse_generated_examples(item: pytest.Item) -> None:
    """Hypothesis repeats and shrinks without limit, so a real shaker has to be asked for."""
    hypothesis = sys.modules.get("hypothesis")
    if hypothesis is None or item.get_closest_marker("hardware"):
        return
    is_property = hypothesis.is_hypothesis_test(getattr(item, "obj", None))
    if is_property or hypothesis.currently_in_test_context():
        raise RigError(
            "a Hypothesis test drives a physical bench only if it has @pytest.mark.hardware"
        )
