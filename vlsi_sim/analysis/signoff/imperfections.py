"""Lists the imperfections that a study has on, and switches them off one by one."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from vlsi_sim.devices import Chip, Variation
from vlsi_sim.devices.components.variation import size_of
from vlsi_sim.devices.effects import (
    EFFECTS,
    FIELDS,
    active_effects,
    block_of,
    converter_of,
    effects_in,
    gain_of_mean,
    ideal_number,
    is_per_layer,
    is_variation,
    value_at,
)
from vlsi_sim.devices.placement import path_to_set
from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.declarations import Declared
from vlsi_sim.devices.units.quantities import has_unit, sizes_and_unit
from vlsi_sim.errors import InputError
from vlsi_sim.study import Study
from vlsi_sim.study.physical import Written, as_written, normalised, with_leakage_fixed
from vlsi_sim.study.programming import program_of
from vlsi_sim.study.sections.program import WINDOW_SHARE
from vlsi_sim.study.workload import perturbs_by_writes

MOST_BITS = 32

_WHY_RATES_STAY = "it scales η, which is held"
_WHY_GAINS_STAY = "it is taken as the designed gain, for which η and σ were chosen"
_WHY_UNDECLARED_STAYS = "it does not declare the value at which it is off"


class Switch(NamedTuple):
    """A field of the chip, and the value at which it does no harm."""

    declared: Declared
    ideal: Any
    within: str | None = None
    """A larger imperfection that takes this one with it."""

    @property
    def name(self) -> str:
        return self.declared.name


@dataclass(frozen=True)
class Imperfection:
    """Something that is on, and how to remove it."""

    path: str
    value: Any
    """As it was written."""
    changes: dict[str, Any] = field(default_factory=dict)
    widens: tuple[tuple[str, int], ...] = ()
    """The blocks whose range no longer clips, each with its layer."""
    part_of: str | None = None
    kept: str | None = None
    """Why it cannot be removed on its own, if so."""
    term: str | None = None
    """The name of the term whose size it is."""


def imperfections(study: Study) -> list[Imperfection]:
    """The imperfections that are on at any corner where its dies learn or are judged."""
    corners = [*[study] * (not study.run.conditions), *reversed([*study.others.values()])]
    found: dict[str, Imperfection] = {}
    for each in (each for corner in corners for each in _at_one_corner(corner)):
        found.setdefault(each.path, each)
    return list(found.values())


def _at_one_corner(study: Study) -> list[Imperfection]:
    parts = (vars(each).items() for each in (study.chip, *study.chip.layers))
    given = {k for each in parts for k, v in each if v is not Chip.model_fields[k].default}
    found = [
        each
        for switch in _SWITCHES
        # A choice may follow from another block, as perturbing by writes does from pulses.
        if block_of(switch.name) in given or isinstance(switch.ideal, str)
        if study.learner.uses(f"chip.{switch.name}")
        for each in _on_chip(study, switch)
    ]
    found += terms_of(study)
    ages = any(
        each.table == "chip" and each.field.acts("hold") and not each.field.effect.within
        for each in study.effects()
    )
    for table in ("task", "run"):
        for each in active_effects(table, getattr(study, table)):
            declared, value = each.field, as_written(study, each.path).value
            if not declared.is_declared:
                found.append(Imperfection(each.path, value, kept=_WHY_UNDECLARED_STAYS))
            elif not declared.effect.chosen and (ages or not declared.acts("hold")):
                found.append(Imperfection(each.path, value, {each.path: declared.ideal}))
    return found


def terms_of(study: Study) -> Iterator[Imperfection]:
    named = ((each.name, term) for each in study.placements() for term in each.variation.terms)
    for name, term in dict.fromkeys(named):
        declared, holder = FIELDS[f"{name}.terms.size"], EFFECTS[name].holder
        switch = Switch(replace(declared, name=f"{name}.{size_of(term)}"), 0.0)
        is_alone = holder is None and isinstance(EFFECTS[name].ideal, Variation)
        within = None if is_alone else (holder or EFFECTS[name]).name
        for each in _on_chip(study, switch._replace(within=within)):
            yield replace(each, term=term)


def with_terms_joined(found: Iterable[Imperfection]) -> list[Imperfection]:
    """Each term once, as "terms.NAME", with its size in every block as its value."""
    groups: dict[str, list[Imperfection]] = {}
    for each in found:
        groups.setdefault(f"terms.{each.term}" if each.term else each.path, []).append(each)
    return [
        Imperfection(
            path,
            {each.path: each.value for each in group},
            {key: value for each in group for key, value in each.changes.items()},
            part_of=group[0].part_of if all(each.part_of for each in group) else None,
        )
        if group[0].term
        else group[0]
        for path, group in groups.items()
    ]


def without(study: Study, removed: Iterable[Imperfection]) -> Study:
    """The study less these imperfections, with its dies, targets and random numbers kept."""
    study = study.narrowed()
    if not study.others:
        return _without(study, list(removed))
    paths = {each.path for each in removed}

    def less(corner: Study) -> Study:
        own = _at_one_corner(corner)
        return _without(corner, [e for e in own if paths & {e.path, f"terms.{e.term}"}])

    return study.everywhere(less)


def _without(study: Study, removed: list[Imperfection]) -> Study:
    changes = {path: value for each in removed for path, value in each.changes.items()}
    if (coding := study.source.coding) is not None:
        changes["task.coding"] = coding  # It would follow the last neuron's range.
    # A range also says what a volt is, so it is widened only once volts are plain numbers.
    study = normalised(with_leakage_fixed(study).replace(changes))
    widened = {block for each in removed for block in each.widens}
    widened = {block for block in widened if _block(study, *block)}
    widened = {block for block in widened if not _maps_conductances(study, *block)}
    wider = {k: v for block in widened for k, v in _widened(study, *block).items()}
    return study.replace(wider | _window_kept(study, widened))


def _window_kept(study: Study, widened: Iterable[tuple[str, int]]) -> dict[str, float]:
    """Programming's default window would widen with the range. Of several, the least is kept."""
    ranges = [_block(study, *each).range for each in widened if each[0] == "synapse"]
    if not ranges or (program := program_of(study)) is None or program.window:
        return {}
    return {"run.program.window": WINDOW_SHARE * min(high - low for low, high in ranges)}


def ideal(study: Study) -> Study:
    """The study with nothing left but the rule, and the nominal gains, which set its scale."""
    return without(study, (each for each in imperfections(study) if each.part_of is None))


def _switches() -> Iterator[Switch]:
    """One for each effect, and for each part of a variation that is always there."""
    for declared in sorted(EFFECTS.values(), key=lambda each: not is_variation(each)):
        within = declared.holder.name if declared.holder else None
        if declared.effect.within:
            within = f"{declared.name.rpartition('.')[0]}.{declared.effect.within}"
        if declared.effect.chosen:
            continue
        if not (declared.is_declared and isinstance(declared.ideal, Variation)):
            yield Switch(declared, ideal_number(declared), within)
            continue
        for part in FIELDS.values():
            if part.holder is declared and part.is_effect and ".terms." not in part.name:
                yield Switch(part, value_at(declared.ideal, _last(part.name)), within)


def _last(name: str) -> str:
    return name.rpartition(".")[2]


_SWITCHES = tuple(_switches())


def _on_chip(study: Study, switch: Switch) -> Iterator[Imperfection]:
    """One for all the layers that inherit the field, and one for each that has its own."""
    common = _written(study, f"chip.{switch.name}")
    groups: dict[str, list[int]] = {}
    for layer in range(study.chip.depth if is_per_layer(switch.name) else 1):
        own = _written(study, path_to_set(study.chip, switch.name, layer))
        if own is not None and (not _is_ideal(own, switch) or _is_implied(study, switch, layer)):
            prefix = "chip" if own == common else f"chip.layers.{layer}"
            groups.setdefault(prefix, []).append(layer)
    for prefix, layers in groups.items():
        yield _imperfection(study, switch, prefix, layers)


def _is_implied(study: Study, switch: Switch, layer: int) -> bool:
    """Whether it is the perturbing by writes that pulsed cells bring with them."""
    if switch.name != "perturbation.by" or study.chip.layer(layer).perturbation.by:
        return False
    return study.run.trains and perturbs_by_writes(study.chip, study.learner, layer)


def _imperfection(study: Study, switch: Switch, prefix: str, layers: list[int]) -> Imperfection:
    name, path = switch.name, f"{prefix}.{switch.name}"
    value, declared = as_written(study, path).value, switch.declared
    blocks = tuple((converter_of(name), layer) for layer in layers)
    if _is_implied(study, switch, layers[0]):
        value, switch = "write", switch._replace(within="synapse.update.pulse")
    part_of = switch.within and f"{prefix}.{switch.within}"
    if not declared.is_declared:
        return Imperfection(path, value, kept=_WHY_UNDECLARED_STAYS)
    if gain := gain_of_mean(declared):
        gains = np.asarray(study.place(gain.name, layers[0]).variation.mean)
        if not np.ptp(gains):
            why = _WHY_GAINS_STAY if gain.acts("forward") else _WHY_RATES_STAY
            return Imperfection(path, value, kept=why)
        # Only the differences between the elements are a fault.
        switch = switch._replace(ideal=math.copysign(np.abs(gains).mean(), gains.sum()))
    if declared.effect.widening_bits:
        reasons = filter(None, (_why_range_stays(study, *each) for each in blocks))
        return Imperfection(path, value, widens=blocks, part_of=part_of, kept=next(reasons, None))
    changes = {path_to_set(study.chip, name, layer): _off(switch) for layer in layers}
    for inner in _SWITCHES:
        if inner.within == name and inner.declared.effect.within:
            changes |= {path_to_set(study.chip, inner.name, layer): _off(inner) for layer in layers}
    # A comparator's range is the size of its output. Left behind, it would start to clip.
    widens = blocks if declared.effect.counts_bits and value == 1 else ()
    return Imperfection(path, value, changes, widens, part_of)


def _off(switch: Switch) -> Any:
    """Spelled out in full, so that nothing is inherited from a base or from the chip."""
    if isinstance(switch.declared.ideal, str):
        return switch.declared.ideal
    return dict(switch.ideal) if isinstance(switch.ideal, Component) else switch.ideal


def _maps_conductances(study: Study, name: str, layer: int) -> bool:
    array, synapse = study.chip.layer(layer).array, study.chip.layer(layer).synapse
    return name == "synapse" and (array.has_wires or (synapse.decays and array.mapping == "offset"))


def _why_range_stays(study: Study, name: str, layer: int) -> str | None:
    block = _block(study, name, layer)
    if _maps_conductances(study, name, layer):
        return "it sets the conductance that each weight stands for"
    if getattr(block, "bit_mismatch", 0) and sum(block.range):
        return "its uneven levels count from its low end"
    if 1 in _bits(block).values():
        return "it is the output of a comparator, and goes with its one bit"
    if getattr(block, "stuck", 0) and block.stuck_at != "zero":
        return "the stuck cells sit at its ends"
    if getattr(block, "refresh", None):
        return "it sets the levels of the refresh"
    return None


def _widened(study: Study, name: str, layer: int) -> dict[str, Any]:
    """A far wider range on the same levels. Of two quantisers, the finer keeps its step roughly."""
    block = _block(study, name, layer)
    bits, (low, high) = _bits(block), block.range
    if name == "synapse" and not bits and not block.update.pulse and block.drift.is_always(0):
        # Far rails would hold a diverging die at a huge error, and so hide that it diverged.
        gone = {"range": None, "full_scale": None, "stuck_at": "zero"}
        return {
            path_to_set(study.chip, f"synapse.{key}", layer): value for key, value in gone.items()
        }
    extra = EFFECTS[f"{name}.range"].effect.widening_bits
    factor = 2.0**extra
    if bits:
        coarsest = max(min(bits.values()), 2)
        factor = (2 ** min(coarsest + extra, MOST_BITS) - 2) / (2**coarsest - 2)
    middle, half = (low + high) / 2, factor * (high - low) / 2
    changes: dict[str, Any] = {"range": [middle - half, middle + half], "full_scale": None}
    for field_name, count in bits.items():
        needed = round(math.log2(factor * max(2**count - 2, 1) + 2))
        changes[field_name] = min(needed, MOST_BITS)
    return {
        path_to_set(study.chip, f"{name}.{key}", layer): value for key, value in changes.items()
    }


def _bits(block: Any) -> dict[str, int]:
    kind: type[Component] = type(block)
    fields = effects_in(kind)
    counts = {name: value_at(block, name) for name in fields if fields[name].effect.counts_bits}
    return {name: count for name, count in counts.items() if count is not None}


def _block(study: Study, name: str, layer: int) -> Any:
    return value_at(study.chip.layer(layer) if is_per_layer(name) else study.chip, name)


def _written(study: Study, path: str) -> Written | None:
    """None where the part that would hold the field is absent."""
    try:
        return as_written(study, path)
    except InputError:
        return None


def _is_ideal(written: Written, switch: Switch) -> bool:
    if written.value is None or not switch.declared.is_declared:
        return written.value is None
    if not isinstance(switch.ideal, float):
        return bool(written.value == switch.ideal)
    if isinstance(written.value, tuple):
        sizes = sizes_and_unit(written.value)[0] if has_unit(written.value) else written.value
        return bool(np.all(np.equal(sizes, switch.ideal)))
    return bool(written.number == switch.ideal)
