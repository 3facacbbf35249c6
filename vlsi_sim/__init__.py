"""Emulate analog VLSI chips that learn on-chip.

Numba, SciPy, xarray and Matplotlib are imported only when something needs them.
"""

from vlsi_sim.analysis.catalogue import Catalogue, Design, catalogue
from vlsi_sim.analysis.comparing.question import compare
from vlsi_sim.analysis.comparing.result import WayComparison
from vlsi_sim.analysis.evaluation.evaluation import Evaluation, evaluate
from vlsi_sim.analysis.evaluation.fabrication import fabricate
from vlsi_sim.analysis.evaluation.simulation import simulate
from vlsi_sim.analysis.loading import load_result
from vlsi_sim.analysis.networks import from_network
from vlsi_sim.analysis.paper import Reproduction, reproduce
from vlsi_sim.analysis.prediction import Prediction, predict
from vlsi_sim.analysis.rare.question import rare_failures
from vlsi_sim.analysis.rare.result import RareFailures
from vlsi_sim.analysis.signoff.budget import Budget, budget
from vlsi_sim.analysis.signoff.die_yield import DieYield, die_yield
from vlsi_sim.analysis.signoff.tolerance import Tolerance, tolerance
from vlsi_sim.analysis.sizing.question import size
from vlsi_sim.analysis.sizing.result import Sizing
from vlsi_sim.analysis.stability import Stability, stability
from vlsi_sim.analysis.sweeping import load_sweep, sweep
from vlsi_sim.analysis.tracing.trace import Trace, trace
from vlsi_sim.analysis.tuning.sigma import OptimalSigma, optimal_sigma
from vlsi_sim.analysis.tuning.tuning import Tuning, tune
from vlsi_sim.devices import (
    Array,
    ArrayModel,
    Backward,
    Capacitor,
    Chip,
    Convolution,
    Cost,
    Curve,
    Driver,
    Eligibility,
    Layer,
    Neuron,
    Perturbation,
    Pulse,
    Readout,
    Refresh,
    Retention,
    SoftBounds,
    Stimulus,
    Surface,
    Synapse,
    Telegraph,
    Term,
    Transistors,
    Update,
    Variation,
)
from vlsi_sim.errors import InputError, StudyWarning
from vlsi_sim.fitting import PulseFit, SampleFit, fit_pulses, fit_samples
from vlsi_sim.fitting.surface.fit import SurfaceFit
from vlsi_sim.fitting.surface.table import fit_surface
from vlsi_sim.learners import (
    Anneal,
    DeltaRule,
    GradientDescent,
    Hebbian,
    Learner,
    NodePerturbation,
    Perceptron,
    WeightPerturbation,
)
from vlsi_sim.reporting.progress import ProgressBar
from vlsi_sim.reporting.signoff.report import Report, report
from vlsi_sim.runs.dies import Dies
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.spice.characterising import Characterisation, characterise
from vlsi_sim.spice.verification import Verification
from vlsi_sim.spice.verifying import verify
from vlsi_sim.study import Run, Spec, Study, load
from vlsi_sim.study.sections.program import Program
from vlsi_sim.study.sections.size_table import Size
from vlsi_sim.study.sections.sweep_table import Sweep
from vlsi_sim.support.signatures import shorten_signatures as _shorten_signatures
from vlsi_sim.tasks import Plant, Task
from vlsi_sim.version import __version__

__all__ = [
    "Anneal",
    "Array",
    "ArrayModel",
    "Backward",
    "Budget",
    "Capacitor",
    "Catalogue",
    "Characterisation",
    "Chip",
    "Convolution",
    "Cost",
    "Curve",
    "DeltaRule",
    "Design",
    "DieYield",
    "Dies",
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
    "Plant",
    "Prediction",
    "Program",
    "ProgressBar",
    "Pulse",
    "PulseFit",
    "RareFailures",
    "Readout",
    "Refresh",
    "Report",
    "Reproduction",
    "Retention",
    "Run",
    "SampleFit",
    "Simulation",
    "Size",
    "Sizing",
    "SoftBounds",
    "Spec",
    "Stability",
    "Stimulus",
    "Study",
    "StudyWarning",
    "Surface",
    "SurfaceFit",
    "Sweep",
    "Synapse",
    "Task",
    "Telegraph",
    "Term",
    "Tolerance",
    "Trace",
    "Transistors",
    "Tuning",
    "Update",
    "Variation",
    "Verification",
    "WayComparison",
    "WeightPerturbation",
    "__version__",
    "budget",
    "catalogue",
    "characterise",
    "compare",
    "die_yield",
    "evaluate",
    "fabricate",
    "fit_pulses",
    "fit_samples",
    "fit_surface",
    "from_network",
    "load",
    "load_result",
    "load_sweep",
    "optimal_sigma",
    "predict",
    "rare_failures",
    "report",
    "reproduce",
    "simulate",
    "size",
    "stability",
    "sweep",
    "tolerance",
    "trace",
    "tune",
    "verify",
]

_shorten_signatures(map(globals().get, __all__))
