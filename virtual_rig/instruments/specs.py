"""The figures of the simulated hardware. docs/virtual-rig.md says which are unverified."""

import math
from dataclasses import dataclass

STANDARD_GRAVITY = 9.80665
NOMINAL_RATE_HZ = 5120.0


@dataclass(frozen=True)
class Specs:
    """Give ``VirtualRig(specs=Specs(...))`` your own values where you know better."""

    # Amplifier and shaker. The gain puts the peaks of 1 V rms noise near the published 15 lbf.
    amplifier_n_per_v: float = 16.0
    amplifier_limit_n: float = 1000.0
    amplifier_band_hz: tuple[float, float] = (5.0, 3000.0)
    armature_kg: float = 2.0
    suspension_hz: float = 15.0
    suspension_damping: float = 0.3

    # PCB 208C04 and 355B04.
    force_mv_per_n: float = 1.124
    force_tolerance: float = 0.15
    force_range_n: float = 2220.0
    force_noise_n_per_root_hz: float = 4.4e-4
    accelerometer_mv_per_g: float = 1000.0
    accelerometer_tolerance: float = 0.10
    accelerometer_range_g: float = 5.0
    accelerometer_noise_g_per_root_hz: float = 1e-6
    bias_v: float = 10.0
    compliance_v: float = 19.0
    cold_offset_v: float = 4.86
    settling_s: float = 0.45

    # NI-9234.
    input_clip_v: float = 5.1
    coupling_hz: float = 0.5
    input_delay_samples: float = 40 + 13 / 512
    input_noise_v: tuple[float, float] = (25e-6, 50e-6)
    """At the lowest rates and at 51.2 kS/s."""

    # NI-9260 and the chassis.
    output_delay_samples: float = 30.767
    fixed_delay_s: float = 2.6e-6 + 3.2e-6
    clock_mismatch_ppm: float = 150.0
    output_fifo_samples: int = 127

    @property
    def step_v(self) -> float:
        return self.input_clip_v / 2**23

    def converter_noise_v(self, rate_hz: float) -> float:
        low, high = self.input_noise_v
        return math.sqrt(low**2 + (high**2 - low**2) * rate_hz / 51_200)
