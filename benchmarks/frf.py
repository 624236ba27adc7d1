"""H1 and coherence on 15 channels, beside pyFRF and SciPy. It needs ``pip install pyFRF``."""

import numpy as np
import scipy.signal
from pyFRF import FRF
from timing import best_seconds

from harness.signal.frf import estimate_frf

RATE_HZ, WINDOW = 5120, 2250


def compare(duration_s):
    rng = np.random.default_rng(duration_s)
    force = rng.standard_normal(duration_s * RATE_HZ)
    responses = np.roll(force, 3) + 0.3 * rng.standard_normal((14, len(force)))

    def ours():
        frf = estimate_frf(force, responses, RATE_HZ)
        return frf.h, frf.coherence

    def pyfrf():
        segments = {"fft_len": WINDOW, "nperseg": WINDOW, "noverlap": WINDOW // 2}
        frf = FRF(RATE_HZ, force[None, None], responses[None], window="hann", **segments)
        return frf.get_FRF("H1", frf_form="accelerance")[:, 0], frf.get_coherence()

    def welch():
        gxx, gyy = (scipy.signal.welch(x, nperseg=WINDOW)[1] for x in (force, responses))
        gxy = scipy.signal.csd(force, responses, nperseg=WINDOW)[1]
        return gxy / gxx, abs(gxy) ** 2 / (gxx * gyy)

    repeats = max(3, 900 // duration_s)
    seconds = best_seconds(ours, repeats)
    print(f"{duration_s} s: estimate_frf takes {1e3 * seconds:.1f} ms")
    for name, peer in (("pyFRF", pyfrf), ("SciPy", welch)):
        ratio = best_seconds(peer, min(repeats, 15)) / seconds
        error = abs(ours()[0][:, 2:] / peer()[0][:, 2:] - 1).max()
        print(f"  {name}: {ratio:.1f} times as long; H1 differs by at most {error:.0e}")


if __name__ == "__main__":
    for duration_s in (6, 60, 600):
        compare(duration_s)
