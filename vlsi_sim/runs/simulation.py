"""Trained dies: their verdict and their cost, their weights and their file."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vlsi_sim.findings import Finding
from vlsi_sim.runs.cost import CostToTarget, cost_of, measured_steps_to
from vlsi_sim.runs.curves.course import too_short_for
from vlsi_sim.runs.curves.own_noise import Frozen, own_noise
from vlsi_sim.runs.dataset import labelled
from vlsi_sim.runs.diagnostics import Diagnostics, beyond_the_span, diagnose
from vlsi_sim.runs.die_weights import matrices_of_die
from vlsi_sim.runs.figures import RunFigures
from vlsi_sim.runs.programming import Programming, programming_of, work_of
from vlsi_sim.runs.result import provenance
from vlsi_sim.runs.stored import with_checksum
from vlsi_sim.study.physical import comparator_step
from vlsi_sim.support.netcdf import write_netcdf
from vlsi_sim.support.outputs import check_output
from vlsi_sim.support.statistics import Array
from vlsi_sim.theory import Theory
from vlsi_sim.verdicts.count import Count
from vlsi_sim.verdicts.dies import DieResults, State, states_of
from vlsi_sim.verdicts.margin import margin_of
from vlsi_sim.verdicts.rules import means_missed, on_a_moving_world, on_the_corners, on_the_mean
from vlsi_sim.weights.files import write_weights
from vlsi_sim.weights.given import arrangement_of
from vlsi_sim.weights.layers import named
from vlsi_sim.weights.networks.modules import load_into
from vlsi_sim.weights.state_dict import Tensors

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Simulation(RunFigures):
    """The trained dies. If any diverged, every mean here is that of the survivors."""

    eta_source: str
    steps_source: str
    frozen: Frozen
    theory: Theory | None = None
    """What planning has solved, if it had to."""
    moved: Frozen | None = None
    """Of weights that were trained at the first corner, unless `spec.trained_at` settles where."""

    judges = True
    reporter = "evaluation.simulation"
    keys = (
        *("status", "settled", "dies", "diverged", "running_away", "survivors_only"),
        *("eta", "eta_source", "steps", "steps_source", "passes"),
        *("initial_error", "residual", "residual_sem", "accuracy", "accuracy_sem"),
        *("alpha", "alpha_sem", "time_constant", "diagnostics", "cost", "step", "error"),
        *("rms", "rms_unit", "weights_growing", "norm_step", "weight_norm", "code_period"),
        *("steps_to_target", "worst_error", "worst_stretch", "least_squares_floor"),
        *("weight_step", "weight_step_unit", "programming"),
    )

    @property
    def eta(self) -> float:
        return self.study.learning_at[0].learner.eta or math.nan

    @property
    def passes(self) -> int:
        """The passes through its arrays that each die made in training."""
        return round(self.steps * self.study.learner.passes)

    @property
    def weight_step(self) -> float | None:
        """What a comparator's decision asks of a weight, in `weight_step_unit`. Else None.

        Under node perturbation it is for an input of 1, and with a Gaussian ζ it is the rms.
        """
        return comparator_step(self.study)[0]

    @property
    def weight_step_unit(self) -> str:
        """The synapse's unit, such as "V". Empty for a normalised weight."""
        return comparator_step(self.study)[1]

    @property
    def code_period(self) -> int | None:
        """The perturbations after which sinusoidal or Walsh codes repeat."""
        return self.study.code_period

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """Where the chip loses its signal."""
        return diagnose(self.trained, self.study.chip.shapes)

    @property
    def programming(self) -> Programming | None:
        """What programming the initial weights took and left. None if they were simply there."""
        return programming_of(self.study, self.trained)

    def judged(self, weights: State | None = None) -> tuple[Array, Array]:
        """Each die's error and accuracy, learning or frozen. By default, as they are judged."""
        return self.results.judged(weights or self.count.state)

    @cached_property
    def results(self) -> DieResults:
        """What a verdict needs of each die, but for its bound on η."""
        doubts = []
        if "learning" in states_of(self.study):
            doubts = [*self.course.doubts(), *too_short_for(self.study.learner.delay, self.steps)]
        if self.trained.world_moves.any():
            doubts += on_a_moving_world(self.study)
        return DieResults(
            self.study,
            self.while_learning,
            np.array([each.mean(axis=1) for each in self.frozen]),
            self.trained.survived,
            self.course.runs_away,
            doubts=(*doubts, *beyond_the_span(self.diagnostics)),
            noise=own_noise(self.study, self.trained, self.frozen),
            moved=None if self.moved is None else np.mean(self.moved, axis=2),
            elsewhere=tuple(np.mean(each, axis=2) for each in self.trained.moved),
        )

    @cached_property
    def count(self) -> Count:
        """These dies, held to `[spec]` and to their bounds on η."""
        margin = margin_of(self.study, known=self.theory) if self.study.is_specified else None
        return Count({None: replace(self.results, margin=margin)}, self.numbers)

    def _grounds(self) -> Iterator[Finding]:
        yield from on_the_mean(self.count) if self.study.spec.has_limits else ()
        yield from on_the_corners(self.study)

    @property
    def meets_on_average(self) -> bool:
        """Whether no die is lost, and the mean error and accuracy meet `[spec]`."""
        return not any(means_missed(self.results))

    @property
    def cost(self) -> CostToTarget:
        """The cost of first meeting `[spec]`, or without a limit on the dies, of the whole run."""
        study, has_target, steps = self.study, self.study.spec.limits_dies, self.steps
        if has_target and not self.meets_on_average:
            return cost_of(study, None, True, work_of(self.trained))
        # With annealing or changing conditions, a shorter run would be another run.
        is_whole = self.course.follows or any(study.learner.anneal.departures())
        if has_target and not is_whole:
            accuracies = self.trained.accuracies.mean(axis=0)
            first = measured_steps_to(study, self.step, self.error, accuracies)
            steps = steps if first is None else first
        return cost_of(study, steps, has_target, work_of(self.trained))

    @cached_property
    def steps_to_target(self) -> Array | None:
        """The step at which each die first meets `[spec]`, or ∞. None unless `run.record` asks."""
        if "steps_to_target" not in self.study.run.record or not self.study.spec.limits_dies:
            return None
        curves = zip(self.trained.errors, self.trained.accuracies, strict=True)
        found = (measured_steps_to(self.study, self.step, *each) for each in curves)
        return np.array([math.inf if each is None else each for each in found], float)

    def state_dict(self, die: int = 0) -> Tensors:
        """One die's final weights and biases by name, as they act on the data's own units.

        Parameters
        ----------
        die
            Its number, from 0.

        Returns
        -------
        dict of arrays
            With the keys of `run.initial_weights`, if that had any. Otherwise they are "0.weight",
            "0.bias", "2.weight", …, as in a `Sequential` of linear layers and activations.

        Examples
        --------
        >>> tensors = {k: torch.tensor(v) for k, v in result.state_dict().items()}  # doctest: +SKIP
        >>> model.load_state_dict(tensors)  # doctest: +SKIP
        """
        chip, given = self.study.chip, self.study.run.initial_weights
        matrices = matrices_of_die(self.study, self.numbers, self.trained, die)
        return named(matrices, chip.shapes, arrangement_of(given, chip))

    def load_into(self, model: Any, die: int = 0, *, effective: bool = False) -> None:
        """Put one die's final weights into a PyTorch module, with any normalisation unfolded.

        Parameters
        ----------
        model
            It must have the chip's layers. If it is refused, it is left as it was.
        die
            Its number, from 0.
        effective
            Whether to give the weights as that die reads them, through its synapses' levels,
            gains and offsets. By default they are as it stores them.

        Examples
        --------
        >>> result.load_into(model, die=3, effective=True)  # doctest: +SKIP
        """
        matrices = matrices_of_die(self.study, self.numbers, self.trained, die, effective)
        load_into(model, self.study.chip, matrices)

    def save_weights(self, path: str | Path, die: int = 0) -> None:
        """Write `state_dict(die)` to a file, which `run.initial_weights` can name.

        Parameters
        ----------
        path
            Ends in .npz or .safetensors. A file of that name is replaced, unless it is an input.
        die
            Its number, from 0.

        Examples
        --------
        >>> result.save_weights("tuned.safetensors", die=3)  # doctest: +SKIP
        """
        write_weights(Path(path), self.state_dict(die), inputs=self._input_files())

    def save(self, path: str | Path, *, force: bool = False) -> None:
        """Write `data` as a netCDF file, which `load_result` checks and reads."""
        check_output(Path(path), force, self._input_files())
        write_netcdf(path, self.data)

    @cached_property
    def data(self) -> "xr.Dataset":
        """Each die's curve and final weights, with the study, seed and version as attributes."""
        return with_checksum(self._arrays.assign_attrs(provenance(self.study, "simulation")))

    @cached_property
    def _arrays(self) -> "xr.Dataset":
        """The arrays alone, since a study with a large data set takes a while to write down."""
        return labelled(self, self.steps_to_target)

    @property
    def curves(self) -> "xr.DataArray":
        """The error by die and step, which is NaN from where a die has diverged."""
        return self._arrays["error"]

    @property
    def weights(self) -> list["xr.DataArray"]:
        """The final weights of each layer, by die, neuron and input."""
        return [self._arrays[f"weights_{layer}"] for layer in range(self.study.chip.depth)]

    @property
    def outputs(self) -> "xr.DataArray | None":
        """The final outputs on the test set, by die, pattern and output, if `run.record` asks."""
        return self._arrays.get("outputs")
