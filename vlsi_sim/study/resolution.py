"""Turns volts, transistor sizes and capacitors into the normalised numbers that all else reads.

A study does this and not a chip, since the rule decides where σ is injected and how long a
step takes. It always starts from what was written, so doing it again changes nothing.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from vlsi_sim.devices.chip import Chip
from vlsi_sim.devices.components.cost import NEEDS_STEP_TIME
from vlsi_sim.devices.components.refresh import Refresh
from vlsi_sim.devices.components.synapse import Synapse
from vlsi_sim.devices.components.transistors import Transistors
from vlsi_sim.devices.components.variation import Variation, is_drawn_once
from vlsi_sim.devices.effects import VARIATIONS, block_of, is_mirrored, is_per_layer
from vlsi_sim.devices.layer import Layer, common_layer
from vlsi_sim.devices.placement import path_of, place
from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.physics import Extent
from vlsi_sim.devices.schema.values import LARGEST, Frozen, shape_of, values
from vlsi_sim.devices.units.quantities import PERCENT, has_unit, quantity, rounded, sizes_and_unit
from vlsi_sim.errors import FieldError
from vlsi_sim.study.scales import (
    SIGMA,
    BlockScale,
    block_scale,
    is_at_the_site,
    is_ratio,
    one_for_all_layers,
)

Block = TypeVar("Block", bound=Component)
_PERIPHERY = tuple(dict.fromkeys(block_of(name) for name in VARIATIONS if not is_per_layer(name)))
_PER_LAYER = tuple(Layer.model_fields)
_HOLD_VARIATIONS = frozenset(
    name.rsplit(".", cut)[0] for name in VARIATIONS for cut in range(1, name.count(".") + 1)
)


class Operation(NamedTuple):
    """What the learner decides about a chip's numbers."""

    site: Extent | None
    """Where the perturbation is injected; None under a rule that has none."""
    step_time: float | None


def resolve_chip(chip: Chip, operation: Operation) -> Chip:
    """The chip with plain numbers in every variation; the same object if it has no others."""
    chip = chip.unresolved()
    first = _WrittenLayer(chip, 0, operation)
    derived = first.blocks(chip, _PERIPHERY)
    if not chip.layers and chip.depth == 1:
        return chip.resolved(derived | first.blocks(chip, _PER_LAYER))
    own = [
        _WrittenLayer(chip, index, operation).blocks(chip.layer(index), _PER_LAYER)
        for index in range(chip.depth)
    ]
    if chip.layers:
        derived |= _inherited_blocks(chip, operation, own[0])
        if any(own):
            pairs = zip(chip.layers, own, strict=True)
            derived["layers"] = tuple(layer.resolved(blocks) for layer, blocks in pairs)
        return chip.resolved(derived)
    # Equal layers can still differ: only the first has its inputs in the driver's volts.
    if any(blocks != own[0] for blocks in own):
        common = common_layer(chip)
        derived["layers"] = tuple(common.resolved(blocks) for blocks in own)
    return chip.resolved(derived | own[0])


def _inherited_blocks(chip: Chip, operation: Operation, first: dict[str, Any]) -> dict[str, Any]:
    """What the layers inherit. A block that only they complete shows the first layer's numbers."""
    inherited = _WrittenLayer(chip.resolved({"layers": ()}), 0, operation)
    derived: dict[str, Any] = {}
    for name in _PER_LAYER:
        try:
            derived |= inherited.blocks(chip, (name,))
        except FieldError:
            derived[name] = first.get(name, getattr(chip.layers[0], name))
    return derived


def resolve_sigma(written: str, chip: Chip, operation: Operation) -> float:
    """The one normalised σ that all layers share."""
    layers = (_WrittenLayer(chip, k, operation) for k in range(chip.depth if operation.site else 1))
    sigmas = (each.measure(SIGMA, lambda scale: scale.normalise(written)) for each in layers)
    return one_for_all_layers("learner.sigma", written, sigmas)


def unresolved_block(block: Block) -> Block:
    """A block as written, but with the numbers of its fixed units, which owe the study nothing."""
    given = block.unresolved()
    own = {k: v for k, v in block if isinstance(v, float) and isinstance(vars(given)[k], str)}
    return given.resolved(own)


class _WrittenLayer(NamedTuple):
    """One layer of a chip as it was written."""

    chip: Chip
    layer: int
    operation: Operation

    def blocks(self, holder: Component, names: tuple[str, ...], prefix: str = "") -> dict[str, Any]:
        """The new values of those of the named fields that resolving changes."""
        derived, given = {}, holder.model_fields_set
        for name in names:
            if name not in given:
                continue
            value = new = holder.__dict__[name]
            if type(value) is Variation:
                new = self._variation(value.unresolved(), prefix + name)
                new = self._as_matrices(new, prefix + name)
            elif prefix + name in _HOLD_VARIATIONS and value is not None:
                new = self._block(unresolved_block(value), prefix + name)
            if new is not value:
                derived[name] = new
        return derived

    def _block(self, block: Block, name: str) -> Block:
        block = block.resolved(self.blocks(block, tuple(block.__dict__), f"{name}."))
        if isinstance(block, Synapse) and block.refresh:
            block = block.resolved(self._refresh(block.refresh.unresolved()))
        if name == "synapse" and isinstance(block, Synapse) and block.capacitor:
            return block.resolved(self._capacitor_effects(block))
        return block

    def _variation(self, variation: Variation, name: str) -> Variation:
        if variation.is_normalised:
            return variation
        derived: dict[str, Any] = {}
        is_mirror = isinstance(variation.mismatch, Transistors) and is_mirrored(VARIATIONS[name])
        if is_mirror and "lognormal" not in variation.model_fields_set:
            derived["lognormal"] = True
        for part, written in variation.parts.items():
            is_relative = is_drawn_once(part) and (is_mirror or variation.lognormal)
            if has_unit(written) or isinstance(written, Transistors):
                try:
                    derived[part] = self._part(written, name, is_ratio(name) or is_relative)
                except ValueError as error:
                    shown = written.written() if isinstance(written, Transistors) else written
                    raise FieldError(f"{self._path(name)}.{part}", shown, str(error)) from None
        if is_mirror and "lognormal" not in derived and not variation.lognormal:
            problem = "cannot be false, since the mismatch is a mirror's"
            raise FieldError(f"{self._path(name)}.lognormal", False, problem)
        return variation.with_parts(derived)

    def _as_matrices(self, variation: Variation, name: str) -> Variation:
        """A variation with its lists as matrices, where the layer has one neuron or one input."""
        shape = self.chip.shapes[self.layer].matrix
        lists = {
            part: values(np.reshape(each, shape))
            for part, each in (variation.parts if 1 in shape else {}).items()
            if shape_of(each) == (max(shape),)
        }
        site = self.operation.site or "weight"
        is_matrix = lists and place(self.chip, name, self.layer, site).extent == "weight"
        return variation.with_parts(lists) if is_matrix else variation

    def _part(self, written: Any, name: str, is_pure_number: bool) -> Frozen:
        if isinstance(written, Transistors):
            if not is_pure_number:
                return self.measure(name, lambda scale: scale.divide(written.pair_offset(), "V"))
            # Rises of 1 + a and falls of 1 − a differ by 2a.
            return written.mirror_spread() / (2 if VARIATIONS[name].effect.differential else 1)
        if not is_pure_number:
            return self.measure(name, lambda scale: scale.normalise(written))
        size, unit = sizes_and_unit(written)
        if unit != PERCENT:
            raise ValueError(f"is in {unit}, but this is a ratio. Write it as 0.02 or '2%'")
        return size

    def measure(self, name: str, convert: Callable[[BlockScale], Frozen]) -> Frozen:
        site = self.operation.site
        if site is None and is_at_the_site(name):
            # It has no effect, so either scale will do, and the rule can be swept.
            with suppress(ValueError):
                return convert(block_scale(self.chip, name, self.layer, "weight"))
        return convert(block_scale(self.chip, name, self.layer, site or "neuron"))

    def _refresh(self, refresh: Refresh) -> dict[str, Any]:
        """The synapse's refresh, with its period in steps and its step as a weight."""
        derived: dict[str, Any] = {}
        path = partial(path_of, self.chip, self.layer)
        if isinstance(every := refresh.given("every"), str):
            if self.operation.step_time is None:
                raise FieldError(path("synapse.refresh.every"), every, NEEDS_STEP_TIME)
            derived["every"] = rounded(quantity(every).value / self.operation.step_time, 12)
        if isinstance(step := refresh.given("step"), str):
            try:
                derived["step"] = self.measure("synapse.drift", lambda scale: scale.normalise(step))
            except ValueError as error:
                raise FieldError(path("synapse.refresh.step"), step, str(error)) from None
        return {"refresh": refresh.resolved(derived)} if derived else {}

    def _capacitor_effects(self, synapse: Synapse) -> dict[str, Any]:
        capacitor, scale, offset = synapse.capacitor, synapse.scale, synapse.update.offset
        assert capacitor is not None
        assert scale is not None
        # Arrays of the wrong shape are refused by name before they meet in a sum.
        offset.check_fits(
            self._path("synapse.update.offset"),
            self.chip.shapes[self.layer].matrix,
            "(outputs, inputs)",
        )
        added = {
            "mean": np.add(offset.mean, capacitor.injection / scale.size),
            "noise": np.hypot(offset.noise, capacitor.write_noise / scale.size),
        }
        update = synapse.update.resolved({"offset": Variation(**offset.__dict__ | added)})
        if not capacitor.leakage:
            return {"update": update}
        is_own = capacitor != self.chip.synapse.capacitor
        path = f"{f'chip.layers.{self.layer}' if is_own else 'chip'}.synapse.capacitor.leakage"
        if self.operation.step_time is None:
            raise FieldError(path, capacitor.given("leakage"), NEEDS_STEP_TIME)
        droop = capacitor.droop_rate * self.operation.step_time / scale.size
        if abs(droop) > LARGEST:
            problem = f"gives a droop per step beyond {LARGEST:g}. Check the step time and C"
            raise FieldError(path, capacitor.given("leakage"), problem)
        spread = capacitor.leakage_spread
        drift = Variation(mean=-droop, mismatch=spread, lognormal=spread > 0)
        return {"update": update, "drift": drift}

    def _path(self, name: str) -> str:
        return place(self.chip, name, self.layer, self.operation.site or "weight").path
