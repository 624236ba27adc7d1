"""Where measurements are taken: wiring and limits, the one driver, operators and the benches."""

from harness.bench.wiring import BenchFile, built_in_benches, load_bench

__all__ = ["BenchFile", "built_in_benches", "load_bench"]
