"""Each reader beside its library's bare read, and the memory that analysing 1 GB takes.

Needs 1.2 GB of temporary disk space. Peak memory is measured on Linux only.
"""

import gc
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import lvm_read
import numpy as np
import pyuff
import scipy.io
from nptdms import ChannelObject, TdmsFile, TdmsWriter

from harness.formats import open_recordings, write_channels
from harness.formats.recording import Channel

RATE_HZ = 5120
NAMES = ["force", *(f"S{number}" for number in range(1, 15))]
MEASURE_PEAK = """
import re, sys, time
from harness import analyze
start = time.perf_counter()
outcome = analyze(sys.argv[1], sys.argv[2], detector=["rmse"], out=sys.argv[3]).outcome
with open("/proc/self/status") as status:  # getrusage would count the parent's peak too.
    peak = int(re.search(r"VmHWM:\\s*(\\d+)", status.read())[1]) * 1024 / 1e6
print(f"{peak:.0f} MB at the peak, {time.perf_counter() - start:.0f} s, outcome {outcome}")
"""


def noise(rng: np.random.Generator, samples: int, channels: int = len(NAMES)) -> np.ndarray:
    values = rng.standard_normal((channels, samples))
    values[1:] = values[0] + 0.1 * values[1:]
    return values


def cpu_seconds(job: Callable[[Path], object], path: Path) -> float:
    gc.collect()  # So that neither job pays for what the other left.
    start = time.process_time()
    job(path)
    return time.process_time() - start


def read_all(path: Path) -> None:
    with open_recordings(path) as recordings:
        for channel in recordings[0].channels:
            channel.values[:]


def read_hdf5(path: Path) -> None:
    with h5py.File(path) as file:
        file["data"][()]


def write_samples(folder: Path, samples: np.ndarray) -> None:
    channels = [Channel(name, row, "V", RATE_HZ) for name, row in zip(NAMES, samples, strict=True)]
    for suffix in ("tdms", "uff", "mat", "csv"):
        write_channels(folder / f"record.{suffix}", channels)
    np.save(folder / "record.npy", samples)
    np.savez(folder / "record.npz", data=samples, rate_hz=RATE_HZ)
    with h5py.File(folder / "record.h5", "w") as file:
        file["data"], file["rate_hz"] = samples, RATE_HZ
    header = [
        "LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\tNo\n***End_of_Header***\t\n\t",
        f"Channels\t{len(NAMES)}",
        "Delta_X" + f"\t{1 / RATE_HZ:.6E}" * len(NAMES),
        "***End_of_Header***",
        "\t".join(["X_Value", *NAMES]),
    ]
    row = "\t%.6f" * len(NAMES)
    np.savetxt(folder / "record.lvm", samples.T, row, header="\n".join(header), comments="")


def compare_readers(folder: Path) -> None:
    write_samples(folder, noise(np.random.default_rng(0), 60 * RATE_HZ))
    bare_reads = {
        "tdms": TdmsFile.read,
        "uff": lambda path: pyuff.UFF(str(path)).read_sets(),
        "mat": scipy.io.loadmat,
        "h5": read_hdf5,
        "npy": np.load,
        "npz": lambda path: dict(np.load(path)),
        "csv": lambda path: np.loadtxt(path, delimiter=",", skiprows=1),
        "lvm": lambda path: lvm_read.read(path, read_from_pickle=False, dump_file=False),
    }
    print("60 s on 15 channels:")
    for suffix, bare_read in bare_reads.items():
        path = folder / f"record.{suffix}"
        repeats = 1 if suffix in ("uff", "csv", "lvm") else 12
        # In turns of two, since a call is faster when the allocator has just served its like.
        jobs = [bare_read, bare_read, read_all, read_all]
        seconds = np.min([[cpu_seconds(job, path) for job in jobs] for _ in range(repeats)], axis=0)
        bare, ours = min(seconds[:2]), min(seconds[2:])
        print(f"  {suffix:<5}{ours:7.3f} s, {ours / bare:.2f} times the bare read")
        path.unlink()


def write_tdms(path: Path, seed: int, channels: int, segments: int, samples: int) -> None:
    rng = np.random.default_rng(seed)
    with TdmsWriter(path) as writer:
        for _ in range(segments):
            writer.write_segment(
                [
                    ChannelObject("rig", name, row, {"wf_increment": 1 / RATE_HZ})
                    for name, row in zip(NAMES, noise(rng, samples, channels), strict=False)
                ]
            )


def measure_memory(folder: Path) -> None:
    layouts = {"15 channels, segments of 1 s": (15, 1700, RATE_HZ)}
    layouts["2 channels, one segment"] = (2, 1, 65_000_000)
    for number, (label, (channels, segments, samples)) in enumerate(layouts.items()):
        baseline, inspection = folder / f"baseline-{number}", folder / "large.tdms"
        baseline.mkdir()
        for seed in range(3):
            write_tdms(baseline / f"{seed}.tdms", seed, channels, 1, 60 * RATE_HZ)
        write_tdms(inspection, 3, channels, segments, samples)
        print(f"{inspection.stat().st_size / 1e9:.2f} GB TDMS, {label}: ", end="", flush=True)
        out = folder / f"out-{number}"
        subprocess.run([sys.executable, "-c", MEASURE_PEAK, baseline, inspection, out], check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare_readers(Path(scratch))
        if sys.platform == "linux":
            measure_memory(Path(scratch))
