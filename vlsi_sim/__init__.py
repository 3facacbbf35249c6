"""Emulate analog VLSI chips that learn on-chip.

Numba, SciPy, xarray and Matplotlib are imported only when something needs them.
"""

from vlsi_sim.analysis.evaluation import Evaluation, evaluate
from vlsi_sim.analysis.prediction import Prediction, predict
from vlsi_sim.analysis.sigma import OptimalSigma, optimal_sigma
from vlsi_sim.analysis.simulation import Simulation, simulate
from vlsi_sim.devices import (
    Capacitor,
    Chip,
    Cost,
    Curve,
    Driver,
    Eligibility,
    Layer,
    Neuron,
    Perturbation,
    Pulse,
    Readout,
    SoftBounds,
    Stimulus,
    Synapse,
    Transistors,
    Update,
    Variation,
)
from vlsi_sim.errors import InputError, StudyWarning
from vlsi_sim.learners import (
    DeltaRule,
    GradientDescent,
    Hebbian,
    Learner,
    NodePerturbation,
    Perceptron,
    WeightPerturbation,
)
from vlsi_sim.reporting.progress import ProgressBar
from vlsi_sim.study import Run, Spec, Study, load
from vlsi_sim.sweep_table import Sweep
from vlsi_sim.tasks import Task
from vlsi_sim.version import __version__

__all__ = [
    "Capacitor",
    "Chip",
    "Cost",
    "Curve",
    "DeltaRule",
    "Driver",
    "Eligibility",
    "Evaluation",
    "GradientDescent",
    "Hebbian",
    "InputError",
    "Layer",
    "Learner",
    "Neuron",
    "NodePerturbation",
    "OptimalSigma",
    "Perceptron",
    "Perturbation",
    "Prediction",
    "ProgressBar",
    "Pulse",
    "Readout",
    "Run",
    "Simulation",
    "SoftBounds",
    "Spec",
    "Stimulus",
    "Study",
    "StudyWarning",
    "Sweep",
    "Synapse",
    "Task",
    "Transistors",
    "Update",
    "Variation",
    "WeightPerturbation",
    "__version__",
    "evaluate",
    "load",
    "optimal_sigma",
    "predict",
    "simulate",
]
