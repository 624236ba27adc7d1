"""Run every speed benchmark: ``python benchmarks/everything.py``, on an otherwise idle machine."""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = (
    "chassis.py --grpc --hour",
    "frf.py",
    "canister_model.py speed build",
    "noise.py",
    "detectors.py",
    "validity_speed.py",
    "readers.py",
    "locator.py",
    "interfaces.py",
)

if __name__ == "__main__":
    for benchmark in BENCHMARKS:
        print(f"\n== {benchmark}", flush=True)
        script, *arguments = benchmark.split()
        subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=True)
