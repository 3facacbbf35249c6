"""Settings that change nothing in this study."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from vlsi_sim.devices import ArrayModel, Chip, Transistors, Variation
from vlsi_sim.devices.components.variation import ZERO
from vlsi_sim.devices.placement import Placement, path_of
from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.extensible import Extensible
from vlsi_sim.devices.schema.subclasses import added_fields, is_users, overrides
from vlsi_sim.errors import listed
from vlsi_sim.findings import Bearing, Finding, doubt
from vlsi_sim.learners import Learner
from vlsi_sim.runs.unread import TRIAL_STEPS, unread_settings
from vlsi_sim.study import Study
from vlsi_sim.study.converters import converters
from vlsi_sim.study.notes import noted
from vlsi_sim.study.sections.fields import is_idle


def no_effect(path: str, cause: str) -> Finding:
    """The finding that a setting changes nothing. The cause follows "… has no effect"."""
    return Finding("no-effect", path, f"{path} has no effect{cause}")


def idle_settings(study: Study, variations: list[Placement]) -> Iterator[Finding]:
    yield from _idle_subclasses(study)
    yield from _unused_settings(study)
    yield from _lone_settings(study, variations)
    yield from _displaced_settings(study)
    yield from _idle_prices(study)
    for placed in variations:
        if isinstance(pair := placed.variation.given("mismatch"), Transistors):
            yield from _idle_transistor_settings(f"{placed.path}.mismatch", pair)
    if study.run.hold and not _says_how_it_ages(study):
        yield doubt(
            "nothing-ages",
            "run.hold",
            "run.hold cannot show that the weights last, since nothing in this chip ages. Give "
            "the synapse a `leak`, a `drift`, a `retention` or a capacitor with `leakage`. If it "
            "truly loses nothing, write leak = 0",
        )


def idle_in_a_run(study: Study) -> Iterator[Finding]:
    """Settings that a run leaves unused, though dies that are driven by hand may not."""
    for index in range(0 if study.run.hold else study.chip.depth):
        if study.chip.layer(index).synapse.decays:
            path = path_of(study.chip, index, "synapse.retention")
            yield no_effect(path, " without run.hold, since cells do not fade in training")
    for path in unread_settings(study):
        rule = study.learner.rule
        yield no_effect(path, f" under rule '{rule}', whose first {TRIAL_STEPS} steps ignore it")


def _idle_subclasses(study: Study) -> Iterator[Finding]:
    """Users' classes whose additions nothing would read."""
    for kind in dict.fromkeys(_users_classes(study)):
        name, fields = kind.__name__, added_fields(kind)
        if overrides(kind) or not (fields or issubclass(kind, ArrayModel)):
            continue
        if fields:
            problem = f"adds {listed(fields)} but overrides no method, so what it adds"
        else:
            problem = "overrides no method, so it"
        if issubclass(kind, Extensible):
            advice = f"Override {listed(kind.hooks, 'or')}"
        else:
            advice = "For a device of your own, subclass ArrayModel"
        # A device that does nothing leaves the chip more ideal than its author meant.
        bearing: Bearing = "note" if issubclass(kind, Learner) else "doubt"
        yield Finding("no-effect", name, f"{name} {problem} has no effect. {advice}", None, bearing)


def _users_classes(holder: Component) -> Iterator[type[Component]]:
    if is_users(type(holder)):
        yield type(holder)
    given = holder.model_fields_set
    for name, value in vars(holder).items():
        if name not in given:
            continue
        for each in value if name == "layers" and isinstance(holder, Chip) else (value,):
            if isinstance(holder, Study):
                yield from noted(each, "users' classes", partial(tuple, _users_classes(each)))
            elif isinstance(each, Component):
                yield from _users_classes(each)


def _says_how_it_ages(study: Study) -> bool:
    """Whether anything is given that acts in a hold, even as 0."""
    synapses = [study.chip.layer(index).synapse for index in range(study.chip.depth)]
    holders = [*synapses, *(each.capacitor for each in synapses if each.capacitor)]
    return any(each.retention for each in synapses) or any(
        each.model_fields_set & {"leak", "drift", "leakage"} for each in holders
    )


def _displaced_settings(study: Study) -> Iterator[Finding]:
    """Settings that ask for what is not there, or say how to draw what is given outright."""
    source, run = study.source, study.run
    if "outputs" in run.record and source.test is None:
        yield Finding(
            "no-test-set",
            "run.record",
            f"run.record: 'outputs' has no effect under {source.noun}, which has no test set",
        )
    if "steps_to_target" in run.record and not study.spec.limits_dies:
        yield Finding(
            "no-target",
            "run.record",
            "run.record: 'steps_to_target' has no effect without spec.error or spec.accuracy",
        )
    chip = study.chip
    if not chip.backward_layers and any(chip.layer(k).backward for k in range(chip.depth)):
        yield no_effect(
            path_of(chip, 0, "backward"), " in a first layer, which passes nothing back"
        )
    if run.initial_weights is not None and run.initial_std is not None:
        yield no_effect("run.initial_std", " beside `initial_weights`")
    if run.initial_weights is None and not run.trains:
        yield Finding(
            "random-weights",
            "run.steps",
            "run.steps = 0 judges random weights, since there are no `initial_weights`",
        )
    if (teacher := source.teacher) and teacher.weights is not None and teacher.std is not None:
        yield no_effect("task.teacher_std", " beside `teacher_weights`")


def _idle_prices(study: Study) -> Iterator[Finding]:
    """A converter without bits is ideal and free, so a limit on the cost would flatter it."""
    for each in converters(study):
        for cost in ("area", "energy"):
            name = f"{cost}_per_level"
            path = path_of(study.chip, each.layer, f"{each.name}.{name}", f"{each.name}.bits")
            if getattr(each.device, name) and not each.device.levels:
                is_limited = cost in study.spec.cost_limits
                found = no_effect(path, " without `bits` beside it")
                yield found._replace(bearing="doubt" if is_limited else "note")
        if each.device.energy_per_level and study.chip.cost.read_energy is None:
            path = path_of(study.chip, each.layer, f"{each.name}.energy_per_level")
            yield no_effect(path, " without chip.cost.read_energy, which may be 0")


def _idle_transistor_settings(path: str, pair: Transistors) -> Iterator[Finding]:
    if pair.device is not None and pair.process is None:
        yield no_effect(f"{path}.device", " without `process` beside it")
    if pair.weak_inversion is not None and not pair.coefficients.a_voff:
        yield no_effect(f"{path}.weak_inversion", ", since this device has no `a_voff`")
    if pair.a_voff and pair.model_copy(update={"a_voff": 0}).pair_offset() == pair.pair_offset():
        yield no_effect(f"{path}.a_voff", " without weak inversion")


def _unused_settings(study: Study) -> Iterator[Finding]:
    unused = study.unused_settings()
    settings = [(path, path, value) for path, value in study.departures()]
    shared = dict(study.chip.departures()) if study.chip.layers else {}
    for index, layer in enumerate(study.chip.layers):
        settings += [
            (f"chip.layers.{index}.{name}", f"chip.{name}", value)
            for name, value in layer.departures()
            if shared.get(name) != value
        ]
    prefixes = tuple(unused)
    for path, general_path, value in settings:
        if not general_path.startswith(prefixes):
            continue
        if isinstance(value, Variation) and is_idle(general_path, value):
            continue
        for prefix, cause in unused.items():
            if f"{general_path}.".startswith(f"{prefix}."):
                yield no_effect(path, f" under {cause}")


def _lone_settings(study: Study, variations: list[Placement]) -> Iterator[Finding]:
    """Settings that lack their partner in every layer that they reach."""
    partnered: dict[tuple[str, str], bool] = defaultdict(bool)
    for path, partner, has_partner in _dependent_settings(study, variations):
        partnered[path, partner] |= has_partner
    for (path, partner), has_partner in partnered.items():
        if not has_partner:
            yield no_effect(path, f" without `{partner}` beside it")


def _dependent_settings(
    study: Study, variations: list[Placement]
) -> Iterator[tuple[str, str, bool]]:
    """Each path, the setting that it needs, and whether that is there."""
    for index in range(study.chip.depth):
        synapse, path = study.chip.layer(index).synapse, partial(path_of, study.chip, index)
        if synapse.rounding == "stochastic":
            yield path("synapse.rounding"), "storage_bits", synapse.storage_bits is not None
        if synapse.stuck_at != "zero":
            yield path("synapse.stuck_at"), "stuck", synapse.stuck > 0
        yield from _dependent_array_settings(study, index)
        if capacitor := synapse.capacitor:
            for name, _ in capacitor.departures():
                if name.startswith("leakage_"):
                    yield path(f"synapse.capacitor.{name}"), "leakage", bool(capacitor.leakage)
    for placed in variations:
        variation, path = placed.variation, partial(path_of, study.chip, placed.layer)
        if variation.shared_mismatch:
            yield path(f"{placed.name}.shared_mismatch"), "mismatch", variation.has("mismatch")
        if variation.shared_noise:
            yield path(f"{placed.name}.shared_noise"), "noise", variation.has_noise
        if variation.flicker_decades != ZERO.flicker_decades:
            yield path(f"{placed.name}.flicker_decades"), "flicker", variation.has("flicker")


def _dependent_array_settings(study: Study, index: int) -> Iterator[tuple[str, str, bool]]:
    layer, path = study.chip.layer(index), partial(path_of, study.chip, index)
    array, decays = layer.array, layer.synapse.decays
    for name in ("conductance", "tile"):
        if getattr(array, name):
            yield path(f"array.{name}"), "wire_resistance", array.has_wires
    if array.mapping != "pair":
        yield path("array.mapping"), "wire_resistance", array.has_wires or decays
    if layer.synapse.retention:
        yield path("synapse.retention.onset"), "exponent", decays
    if layer.neuron.reset:
        yield path("neuron.reset"), "settling", layer.neuron.settling > 0
