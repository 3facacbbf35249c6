"""From measurements to components."""

from vlsi_sim.fitting.pulses import PulseFit, fit_pulses
from vlsi_sim.fitting.samples import SampleFit, fit_samples

__all__ = ["PulseFit", "SampleFit", "fit_pulses", "fit_samples"]
