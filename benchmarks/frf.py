"""H1 and coherence of 60 s on 15 channels, beside pyFRF and SciPy, on one thread."""

import numpy as np
import scipy.signal
from pyFRF import FRF
from threadpoolctl import threadpool_limits
from timing import best_seconds

from harness.signal.frf import estimate_frf

RATE_HZ, WINDOW = 5120, 2250


def main() -> None:
    rng = np.random.default_rng(0)
    force = rng.standard_normal(60 * RATE_HZ)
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

    with threadpool_limits(1):
        seconds = best_seconds(ours, 15)
        print(f"estimate_frf  {seconds:.3f} s")
        for name, peer in (("pyFRF", pyfrf), ("SciPy", welch)):
            ratio = best_seconds(peer, 15) / seconds
            error = abs(ours()[0][:, 2:] / peer()[0][:, 2:] - 1).max()
            print(f"{name:<12}  {ratio:.1f} times as long; H1 differs by at most {error:.0e}")


if __name__ == "__main__":
    main()
