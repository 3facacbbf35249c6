"""What all learning rules share: their settings, and what each declares about itself."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PlainValidator, PrivateAttr, model_validator

from vlsi_sim.devices import Chip, Cost
from vlsi_sim.devices.components.cost import NEEDS_STEP_TIME
from vlsi_sim.devices.schema.extensible import Extensible
from vlsi_sim.devices.schema.physics import Setting
from vlsi_sim.devices.schema.subclasses import built_in_base, is_users, overrides
from vlsi_sim.devices.schema.values import Count, NonNegative, Positive, whole
from vlsi_sim.devices.units.quantities import PositiveSignal, quantity, rounded, sizes_and_unit
from vlsi_sim.errors import FieldError, InputError, suggest
from vlsi_sim.learners.anneal import Anneal
from vlsi_sim.learners.dies import TrainableDies
from vlsi_sim.support.statistics import Array

SITES = ("neuron", "weight")
Baseline = Literal["clean", "two-sided", "running", "none", "held"]
LinearForm = Literal["gradient", "node", "weight"]
LONGEST_DELAY = 10**6


def _delay(given: Any) -> Any:
    """Steps, or a time that stays as written until a study knows how long a step is."""
    if isinstance(given, str):
        time, unit = sizes_and_unit(given)
        if unit == "s" and np.min(time) >= 0:
            return given
    elif 0 <= (steps := whole(given)) <= LONGEST_DELAY:
        return steps
    raise ValueError(f"must be from 0 to {LONGEST_DELAY:,} steps, or a time, as in '2us'")


class Learner(Extensible):
    """How a chip learns. Every rule accepts every field, so that `rule` can be swept.

    For a rule of your own, subclass this, give `rule` a name and write `step`. Fields that you add
    are checked, swept and recorded like these. The class attributes say what the rule needs, and
    by default it may use every part of the chip.
    """

    rule: str = Field(description="Which rule")
    schedule: Literal["parallel", "serial", "sequential"] = Field(
        "parallel",
        description="Whether a step perturbs and updates all sites, one at random from all "
        "layers, or each in turn",
    )
    eta: Positive | None = Field(
        None,
        description="η: the learning rate; by default the fastest by theory, kept to about half "
        "the bound, or one that trial runs choose",
    )
    sigma: PositiveSignal = Field(
        1e-3, description="σ: the size of the perturbation, normalised or as text such as '2mV'"
    )
    distribution: Literal["gaussian", "binary", "row-column", "sinusoidal", "walsh"] = Field(
        "gaussian",
        description="Of ζ: ±σ by a sign for each site, or each line; or one of two codes",
    )
    baseline: Baseline = Field("clean", description="What the perturbed error is compared with")
    baseline_rate: Positive = Field(
        0.1, le=1, description="Weight of the newest error in a running baseline"
    )
    batch: Count = Field(1, description="T: the patterns that one step averages over")
    decay: NonNegative = Field(0.0, description="λ: a Hebbian weight also changes by −η·λ·w")
    readings: Literal["batch", "pattern"] = Field(
        "batch",
        description="Whether ΔE is read out once a batch, or for each pattern and its own ζ",
    )
    momentum: NonNegative = Field(0.0, lt=1, description="β: m ← β·m + Δw is written, not Δw")
    weight_decay: NonNegative = Field(0.0, description="λ: Δw gains −η·λ·w, under any rule")
    delay: Annotated[int, PlainValidator(_delay), Setting(worse="up")] = Field(
        0, description="D: the steps by which each Δw is written late, or a time, as in '2us'"
    )
    anneal: Anneal = Field(Anneal(), description="How η, σ and the forcing change in a run")

    perturbs: ClassVar[bool] = True
    """Whether σ means anything to it."""
    site: ClassVar[Literal["neuron", "weight"]] = "weight"
    """What it perturbs, and what a serial step updates one of. This shapes b, e and g."""
    ignores: ClassVar[tuple[str, ...]] = ()
    """The paths of the settings that have no effect under it."""
    single_layer: ClassVar[bool] = False
    uses_target: ClassVar[bool] = True
    uses_slope: ClassVar[bool] = False
    """Whether the update holds φ′, so that it stops where the slope is 0."""
    trains_step_neurons: ClassVar[bool] = True
    assumes_unit_gains: ClassVar[bool] = False
    """Whether the update is worked out from the nominal chip, and not measured on this one."""
    title: ClassVar[str] = "a rule"
    """What a sentence calls it."""
    kernel: ClassVar[str | None] = None
    """The compiled step that equals `step`. A user's subclass that overrides anything loses it."""
    linear_form: ClassVar[LinearForm | None] = None
    """The recursion that theory solves for it on one linear layer. That is lost too."""

    hooks = ("step",)
    sweepable = ("site",)

    _calls: tuple[float, float, float] | None = PrivateAttr(None)
    # The baseline passes that a step is sure to spare, and by layer the writes that it adds.
    _workload: tuple[float, Mapping[int, float]] = PrivateAttr((0.0, {}))
    _goes_back: bool = PrivateAttr(False)

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        super().__pydantic_init_subclass__(**options)
        if cls.site not in SITES:
            raise TypeError(f"{cls.__name__}.site = {cls.site!r}: {suggest(cls.site, SITES)}")
        if cls.model_fields["anneal"].annotation is not Anneal:
            raise TypeError(f"{cls.__name__}.anneal: every rule has this field, so rename yours")
        if isinstance(ignores := vars(cls).get("ignores"), str):  # A tuple that lacks its comma.
            cls.ignores = (ignores,)
        # Whatever a user's class replaces may change the step, so its `step` is what runs.
        if is_users(cls) and (cls.kernel is None or overrides(cls)):
            cls.kernel = cls.linear_form = None
            cls.title = vars(cls).get("title", f"the rule {cls.__name__}")

    @model_validator(mode="after")
    def _check_settings(self) -> Self:
        if self.site not in SITES:
            raise FieldError("site", self.site, f"no such site. {suggest(self.site, SITES)}")
        if self.decay and self.weight_decay:
            problem = "cannot be given with `decay`, which is the same for Hebbian learning alone"
            raise FieldError("weight_decay", self.weight_decay, problem)
        return self

    def step(self, dies: TrainableDies, state: dict[str, Any]) -> None:
        """Take one step on all the dies. `state` is empty at first, and lasts from step to step.

        Keep the dies along the first axis of whatever goes into it, and never mix them: a run
        may train its dies in several groups, each with a state of its own.
        """
        raise InputError(
            f"{type(self).__name__} has no `step(self, dies, state)`, so it cannot train"
        )

    def annealed(self, dies: TrainableDies) -> tuple[float, float]:
        """η and σ at the dies' present step."""
        if self.eta is None:
            raise InputError("learner.eta: is required to call `step` by hand")
        if self.anneal.eta == self.anneal.sigma == 1:
            return self.eta, self.sigma
        now, steps = dies.steps, dies.study.run.steps
        eta, sigma = (self.anneal.factor(name, now, steps) for name in ("eta", "sigma"))
        return self.eta * eta, self.sigma * sigma

    def apply(self, dies: TrainableDies, state: dict[str, Any], changes: Sequence[Array]) -> None:
        """Write a step's Δw, after `weight_decay` and `momentum`."""
        if self.weight_decay:
            rate = self.annealed(dies)[0] * self.weight_decay
            changes = [change - rate * w for change, w in zip(changes, dies.weights, strict=True)]
        if self.momentum:
            layers = zip(
                changes, state.get("velocity", [0.0] * len(changes)), dies.active, strict=True
            )
            changes = state["velocity"] = [
                np.where(active, self.momentum * m + change, m) for change, m, active in layers
            ]
        dies.write(changes)

    def site_count(self, chip: Chip) -> int:
        """How many neurons or weights it has to perturb, in all layers."""
        return chip.shapes.neurons if self.site == "neuron" else chip.shapes.synapses

    def perturbation_size(self, chip: Chip) -> int:
        """The values of ζ in one pass: one for each neuron in each use, or each place of a cell."""
        if self.site == "neuron":
            return sum(layer.neurons * layer.uses for layer in chip.shapes)
        return chip.shapes.cells

    def code_period(self, chip: Chip, length: int | None = None) -> int | None:
        """The perturbations after which the sites' codes repeat. None for random ones."""
        if self.distribution not in ("sinusoidal", "walsh") or not self.uses(
            "learner.distribution"
        ):
            return None
        sites = self.perturbation_size(chip) * ((length or 1) if self.site == "neuron" else 1)
        return 1 << sites.bit_length() if self.distribution == "walsh" else 2 * sites + 1

    @property
    def perturbs_weights(self) -> bool:
        """Whether ζ goes to the cells, and not to the neurons or nowhere."""
        return self.perturbs and self.site == "weight"

    @property
    def is_serial(self) -> bool:
        """Whether a step works on one site."""
        return self.schedule != "parallel"

    @property
    def holds_baseline(self) -> bool:
        """Whether a baseline pass is made only when the pattern or the weights have changed."""
        return self.baseline == "held" and self.uses("learner.baseline")

    @property
    def is_compiled(self) -> bool:
        return type(self).kernel is not None

    def written(self) -> dict[str, Any]:
        return {"rule": self.rule} | super().written()

    @classmethod
    def _is_renamed(cls) -> bool:
        own, usual = (kind.model_fields["rule"].default for kind in (cls, built_in_base(cls)))
        return bool(own != usual)

    def _record(self) -> dict[str, Any]:
        """What a table records of a user's class: its name and its site.

        Without the site, a file's b, e, g and σ could not be read where the class is missing.
        """
        return super()._record() | {"site": self.site} if self.class_name else {}

    @property
    def passes(self) -> float:
        """Passes through the arrays in one step. Those of a user's rule are counted as it runs."""
        if self._counted:
            return self._counted[0]
        spared: float = self._kept["_workload"][0]
        return self.batch * self._passes_per_pattern + self.backward_passes - spared

    @property
    def backward_passes(self) -> float:
        """How many of its `passes` go back through the arrays."""
        return self._counted[2] if self._counted else self.batch * self._kept["_goes_back"]

    def going_back(self, chip_can: bool) -> Self:
        """The rule as it runs on a chip that can take δ back through its arrays, or cannot."""
        goes_back = chip_can and self.uses("chip.backward")
        if goes_back == self._kept["_goes_back"]:
            return self
        copy = self.model_copy()
        copy._goes_back = goes_back
        return copy

    @property
    def writes(self) -> float:
        """Writes in one step."""
        return self._counted[1] if self._counted else 1

    @property
    def readings_per_step(self) -> float:
        """Uses of the readout in one step. A user's rule is charged one for each pass."""
        return self.passes

    @property
    def _extra_writes(self) -> Mapping[int, float]:
        """By layer, a step's writes of ζ and its coincident updates after the first."""
        return self._kept["_workload"][1]  # type: ignore[no-any-return]

    def _with_workload(self, spared: float, extra_writes: Mapping[int, float]) -> Self:
        if (spared, extra_writes) == self._kept["_workload"]:
            return self
        copy = self.model_copy()
        copy._workload = spared, extra_writes
        return copy

    @property
    def _counted(self) -> tuple[float, float, float] | None:
        return self._kept.get("_calls")

    @property
    def _passes_per_pattern(self) -> int:
        return 1

    def counted(self, passes: float, writes: float, backward_passes: float = 0) -> Self:
        """A copy that knows how many passes and writes its step makes, on average."""
        copy = self.model_copy()
        copy._calls = (passes, writes, backward_passes)
        return copy

    def step_time(self, cost: Cost, uses: int = 1) -> float | None:
        """The time of one step in s, if a pass `uses` an array so often. None without times."""
        return cost.time_per_step(
            self.passes * uses, self.writes + max(self._extra_writes.values(), default=0)
        )

    def delay_resolved(self, cost: Cost, uses: int) -> Self:
        """The rule with a delay that was given as a time rounded up to whole steps."""
        if not isinstance(written := self.given("delay"), str):
            return self
        if not (time := self.step_time(cost, uses)):
            raise FieldError("learner.delay", written, NEEDS_STEP_TIME)
        steps = rounded(quantity(written).value / time, 12)
        if steps > LONGEST_DELAY:
            raise FieldError("learner.delay", written, f"is more than {LONGEST_DELAY:,} steps")
        return self.resolved({"delay": math.ceil(steps)})

    def write_interval(self, cost: Cost, uses: int = 1) -> float | None:
        """The time from one write to the next in s, for which leak and drift act after each."""
        time = self.step_time(cost, uses)
        return None if time is None else time / (self.writes or 1)

    def unused_settings(self) -> dict[str, str]:
        """Paths that have no effect, each with the choice that makes it so."""
        of_weights = ("chip.perturbation.residue", "chip.perturbation.by")
        ignored = self.ignores + of_weights * (self.perturbs and self.site == "neuron")
        return dict.fromkeys(ignored, f"rule '{self.rule}'")

    def uses(self, path: str) -> bool:
        """Whether the setting at a path, such as "chip.readout.offset", has an effect."""
        return not path.startswith(tuple(self.unused_settings()))
