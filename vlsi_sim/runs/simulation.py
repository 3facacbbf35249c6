"""Trained dies, and what their curves show."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vlsi_sim.fabrication import Wafer
from vlsi_sim.findings import Finding
from vlsi_sim.runs.checkpoints import Steps, last_quarter
from vlsi_sim.runs.cost import CostToTarget, cost_of
from vlsi_sim.runs.curves.course import Course, Status, too_short_for
from vlsi_sim.runs.curves.decay import time_constant
from vlsi_sim.runs.curves.following import Following, course_of
from vlsi_sim.runs.curves.own_noise import Frozen, own_noise
from vlsi_sim.runs.curves.trend import Trend, die_noise
from vlsi_sim.runs.dataset import labelled
from vlsi_sim.runs.diagnostics import Diagnostics, beyond_the_span, diagnose
from vlsi_sim.runs.floor import least_squares_floor
from vlsi_sim.runs.programming import Programming, programming_of, work_of
from vlsi_sim.runs.records import each_dies_steps, matrices_of_die, state_dict_of, steps_to_spec
from vlsi_sim.runs.result import StudyResult, provenance
from vlsi_sim.runs.stored import with_checksum
from vlsi_sim.runs.training import Trained
from vlsi_sim.study.physical import comparator_step, rms_of
from vlsi_sim.study.scales import output_scale
from vlsi_sim.support.netcdf import write_netcdf
from vlsi_sim.support.outputs import check_output
from vlsi_sim.support.statistics import Array, Estimate, mean_of
from vlsi_sim.theory import Theory
from vlsi_sim.verdicts.count import Count
from vlsi_sim.verdicts.dies import DieResults, State, states_of
from vlsi_sim.verdicts.margin import margin_of
from vlsi_sim.verdicts.rules import means_missed, on_a_moving_world, on_the_corners, on_the_mean
from vlsi_sim.weights.files import write_weights
from vlsi_sim.weights.networks.modules import load_into
from vlsi_sim.weights.state_dict import Tensors

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Simulation(StudyResult):
    """The trained dies. If any diverged, every mean here is that of the survivors."""

    eta_source: str
    steps_source: str
    trained: Trained
    frozen: Frozen
    numbers: Sequence[int]
    """The number of each die."""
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
    def steps(self) -> int:
        return int(self.step[-1])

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

    @property
    def dies(self) -> int:
        return self.study.run.dies

    @property
    def diverged(self) -> int:
        return self.dies - int(self.trained.survived.sum())

    @property
    def survivors_only(self) -> bool:
        """Whether any die diverged, so that every mean is that of the others."""
        return self.diverged > 0

    @property
    def step(self) -> Steps:
        """The steps after which the dies were measured."""
        return self.trained.checkpoints

    @cached_property
    def error(self) -> Array:
        """The mean learning curve."""
        curves = self.course.curves
        return curves.mean(axis=0) if len(curves) else np.full(len(self.step), np.nan)

    @property
    def initial_error(self) -> float:
        """The mean error before training, of the dies that had a finite one."""
        errors = self.trained.errors[:, 0]
        return mean_of(errors[np.isfinite(errors)]).value

    @property
    def overflowed(self) -> int:
        """The dies whose error was not finite even before training."""
        return int(np.sum(self.trained.diverged_at == 0))

    @property
    def norm_step(self) -> Steps:
        """The steps after which the weights' norm was taken."""
        return self.trained.norm_steps

    @property
    def weight_norm(self) -> Array:
        """The mean over the dies of √(Σw²), over all layers."""
        return np.array([self._over_survivors(norms).value for norms in self.trained.norms.T])

    @cached_property
    def die_residuals(self) -> Array:
        """Each die's mean error over the last quarter of the run, and NaN if it diverged."""
        return np.asarray(self.trained.errors[:, last_quarter(self.step)].mean(axis=1))

    @cached_property
    def die_accuracies(self) -> Array:
        """Each die's mean accuracy over the last quarter of the run, and NaN without classes."""
        return np.asarray(self.trained.accuracies[:, last_quarter(self.step)].mean(axis=1))

    @property
    def worst_error(self) -> float | None:
        """The mean error of the dies' worst stretches. None unless the conditions change."""
        course = self.course
        return (
            self._over_survivors(course.worst[0]).value if isinstance(course, Following) else None
        )

    @property
    def worst_stretch(self) -> tuple[int, int] | None:
        """The first and the last step of the stretch in which most dies do worst."""
        return self.course.worst_stretch if isinstance(self.course, Following) else None

    @cached_property
    def while_learning(self) -> Array:
        """Each die's error and accuracy: over its worst stretch, or else the last quarter."""
        if isinstance(self.course, Following):
            return self.course.worst
        return np.array([self.die_residuals, self.die_accuracies])

    @property
    def die_noise(self) -> float:
        """The relative standard deviation that its own noise gives one die's residual."""
        curves = self.course.positive_curves
        return die_noise(self.step, curves) if len(curves) else math.nan

    @property
    def residual(self) -> float:
        return self._over_survivors(self.die_residuals).value

    @property
    def residual_sem(self) -> float:
        return self._over_survivors(self.die_residuals).sem

    @cached_property
    def least_squares_floor(self) -> float | None:
        """The error of the best linear fit, where one linear layer cannot reach its targets."""
        return least_squares_floor(self.study, self.numbers)

    @property
    def rms(self) -> float:
        """The residual as the rms error of one output, √(2E/M), in `rms_unit`."""
        scale = output_scale(self.study.chip).scale
        return rms_of(self.study, self.residual) * (scale.size if scale else 1)

    @property
    def rms_unit(self) -> str:
        """The unit of the last layer's neurons. Empty, for a normalised number, without one."""
        scale = output_scale(self.study.chip).scale
        return scale.unit if scale else ""

    @property
    def accuracy(self) -> float | None:
        """The mean share of patterns that are classed rightly. None without classes."""
        accuracy = self._over_survivors(self.die_accuracies).value
        return None if math.isnan(accuracy) else accuracy

    @property
    def accuracy_sem(self) -> float | None:
        return None if self.accuracy is None else self._over_survivors(self.die_accuracies).sem

    @cached_property
    def rate(self) -> Estimate:
        """1 − α while the error is far above the residual, and NaN if it hardly ever is."""
        rate, has_fallen = self.course.rate(self.die_residuals), self.residual < self.initial_error
        # Where directions decay at very different speeds, the mean ratio can even exceed 1.
        return Estimate(math.nan, math.nan) if has_fallen and rate.value <= 0 else rate

    @property
    def alpha(self) -> float:
        """The measured factor by which a step shrinks the error above the residual."""
        return 1 - self.rate.value

    @property
    def alpha_sem(self) -> float:
        return self.rate.sem

    @property
    def time_constant(self) -> float:
        return time_constant(self.rate.value)

    @cached_property
    def course(self) -> Course:
        return course_of(self.study, self.trained)

    @property
    def trend(self) -> Trend:
        return self.course.trend

    @property
    def weights_growing(self) -> bool:
        """Whether the weights' norm rises at the end of the run, and is not slowing down."""
        return self.course.weights_growing

    @property
    def still_moving(self) -> str | None:
        """What has not settled on the surviving dies, as in "the error is still falling"."""
        return self.course.still_moving

    @property
    def settled(self) -> bool:
        """No die diverged, the error is level at the end, and the weights are not growing."""
        return not self.diverged and self.still_moving is None

    @property
    def status(self) -> Status:
        """How the run ended.

        That is settled, oscillating, following, still falling, still rising, did not learn,
        diverged or untrained.
        """
        return self.course.status

    @property
    def running_away(self) -> int:
        """How many surviving dies end the run with an error that is clearly growing."""
        return int(self.course.runs_away.sum())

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
        spec, work = self.study.spec, work_of(self.trained)
        if not (spec.limits_dies and self.meets_on_average):
            return cost_of(
                self.study, None if spec.limits_dies else self.steps, spec.limits_dies, work
            )
        accuracies = self.trained.accuracies.mean(axis=0)
        steps = steps_to_spec(self.study, self.step, self.error, accuracies)
        # With annealing, a shorter run would be another run.
        is_whole = steps is None or isinstance(self.course, Following)
        is_whole |= any(self.study.learner.anneal.departures())
        return cost_of(self.study, self.steps if is_whole else steps, True, work)

    @cached_property
    def steps_to_target(self) -> Array | None:
        """The step at which each die first meets `[spec]`, or ∞. None unless `run.record` asks."""
        study, trained = self.study, self.trained
        if "steps_to_target" not in study.run.record or not study.spec.limits_dies:
            return None
        return each_dies_steps(study, self.step, trained.errors, trained.accuracies)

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
        wafer = Wafer(self.study, self.numbers)
        return state_dict_of(wafer, self.trained.weights, self.trained.survived, die)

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
        wafer, trained = Wafer(self.study, self.numbers), self.trained
        matrices = matrices_of_die(wafer, trained.weights, trained.survived, die, effective)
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
        """Apart, since a study that holds a large data set takes a while to write down."""
        accuracies = None if self.accuracy is None else self.trained.accuracies
        arrays = labelled(
            self.study,
            self.numbers,
            self.trained,
            self.die_residuals,
            accuracies,
            self.steps_to_target,
        )
        if isinstance(self.course, Following):
            arrays["worst_error"] = "die", self.course.worst[0]
        return arrays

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

    def _over_survivors(self, values: Array) -> Estimate:
        return mean_of(values[self.trained.survived])
