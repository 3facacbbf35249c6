"""Traces of known devices, pulse by pulse. Run as a script, it measures the intervals' coverage."""

import sys
import warnings
from collections import defaultdict
from typing import NamedTuple

import numpy as np

import vlsi_sim as vs


class Device(NamedTuple):
    step: float = 0.02
    softness: float = 0.8
    device_spread: float = 0.0
    cycle_spread: float = 0.0
    read_noise: float = 0.0
    memory: float = 0.0
    """The correlation of one reading's noise with the next."""

    def traces(self, rng, count=1, pulses=150, sign=1):
        """One a column, from one end of ±1 toward the other."""
        steps = self.step * np.maximum(1 + self.device_spread * rng.normal(size=count), 0)
        weight, noise, readings = np.full(count, -1.0), rng.normal(size=count), []
        for _ in range(pulses + 1):
            readings.append(weight + self.read_noise * noise)
            size = steps * (1 + self.cycle_spread * rng.normal(size=count))
            weight = weight + size * (1 - self.softness * weight)
            noise = self.memory * noise + np.sqrt(1 - self.memory**2) * rng.normal(size=count)
        return sign * np.array(readings)


def trial_fits(device, count, trials, rng, pulses=150):
    return [
        vs.fit_pulses(device.traces(rng, count, pulses), form="soft-bounds", window=(-1, 1)).up
        for _ in range(trials)
    ]


def coverage(device, fits):
    """For each parameter, the share of the intervals that hold the truth."""
    held = defaultdict(list)
    for fit in fits:
        for name in ("step", "softness", "device_spread", "cycle_spread", "read_noise"):
            found = getattr(fit, name)
            if not np.isnan(found.value):
                held[name].append(found.low <= getattr(device, name) <= found.high)
    return {name: float(np.mean(each)) for name, each in held.items()}


CASES = {
    "read noise": (Device(read_noise=0.05), 1, 150),
    "cycle spread": (Device(cycle_spread=0.3), 1, 150),
    "both": (Device(cycle_spread=0.3, read_noise=0.02), 1, 150),
    "straight": (Device(0.0125, 0.0, cycle_spread=0.3, read_noise=0.02), 1, 150),
    "ReRAM": (Device(0.002, 1.0, cycle_spread=3.75, read_noise=0.112), 1, 1000),
    "slow read noise": (Device(0.002, 1.0, read_noise=0.1, memory=0.8), 1, 1000),
    "5 devices": (Device(0.02, 0.8, 0.1, 0.3, 0.02), 5, 150),
    "20 devices": (Device(0.02, 0.8, 0.3, 0.3, 0.02), 20, 150),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", vs.StudyWarning)
    for case, (device, count, pulses) in CASES.items():
        fits = trial_fits(device, count, int(sys.argv[1]), np.random.default_rng(0), pulses)
        print(case, {name: round(share, 3) for name, share in coverage(device, fits).items()})
