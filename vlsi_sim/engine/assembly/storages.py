"""Wires the write path of a layer's synapses."""

import math
from dataclasses import replace

import numpy as np

from vlsi_sim.devices import Curve, Pulse, SoftBounds, Synapse
from vlsi_sim.devices.components.refresh import SLACK
from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.assembly.circuits import has_injectors
from vlsi_sim.engine.assembly.converters import synapse_levels
from vlsi_sim.engine.assembly.flat_arrays import rounded_up, table
from vlsi_sim.engine.assembly.variations import varying
from vlsi_sim.engine.kernels.arithmetic.streams import UNIFORM
from vlsi_sim.engine.kernels.chip.coincidence import WORD, Coincidence
from vlsi_sim.engine.kernels.chip.pulses import ROUNDS, STRIDE, Line, Pulsing
from vlsi_sim.engine.kernels.chip.refresh import Refreshing
from vlsi_sim.engine.kernels.chip.storage import Storage
from vlsi_sim.engine.machine.blocks import OFF, Vector
from vlsi_sim.engine.machine.lanes import WIDE
from vlsi_sim.fabrication import Cells

RANGES_PER_TRAIN = 4
"""How many times the longest pulse train could cross the range, unless the device says."""


def storage(builder: Builder, cells: Cells, scatter: Vector) -> Storage:
    synapse, layer, size = cells.synapse, cells.layer, math.prod(cells.shape)
    gain, asymmetry, offset, leak, drift = (
        varying(builder, f"synapse.{name}", layer)
        for name in ("update.gain", "update.asymmetry", "update.offset", "leak", "drift")
    )
    is_modelled = builder.wafer.study.chip.layer(layer).array.modelled("write")
    is_varied = gain or asymmetry or offset or leak or builder.wafer.study.learner.delay
    is_varied = is_varied or has_injectors(builder.wafer.study)
    if not (is_varied or synapse.range or synapse.stuck or synapse.decays or is_modelled):
        return OFF  # type: ignore[no-any-return]
    pulse, bits = synapse.update.pulse, synapse.storage_bits
    stochastic = bits is not None and synapse.rounding == "stochastic"
    ages = builder.buffer(size) if synapse.decays else OFF
    made = Storage(
        imperfect=True,
        changes=builder.buffer(size),
        gain=gain,
        asymmetry=asymmetry,
        pulsing=_pulsing(builder, cells, pulse, scatter, ages) if pulse else OFF,
        model=OFF,
        offset=offset,
        lows=builder.amount(cells, size, lambda own: own.rails[0]) if synapse.range else OFF,
        highs=builder.amount(cells, size, lambda own: own.rails[1]) if synapse.range else OFF,
        levels=synapse_levels(builder, "storage", layer, "storage_bits") if bits else OFF,
        stochastic=stochastic,
        rounding=builder.stream("storage rounding", layer, size, UNIFORM) if stochastic else OFF,
        previous=builder.buffer(size) if bits else OFF,
        leak=leak,
        drift=drift,
        stuck=builder.amount(cells, size, lambda own: own.stuck_weights)
        if cells.has_stuck
        else OFF,
        ages=ages,
        refreshing=_refreshing(builder, cells),
    )
    if not synapse.slots:
        return made
    return replace(made, coincidence=_coincidence(builder, cells, made, synapse.slots))


def _refreshing(builder: Builder, cells: Cells) -> Refreshing:
    refresh, limits = cells.synapse.refresh, cells.synapse.range
    if refresh is None or limits is None:
        return OFF  # type: ignore[no-any-return]
    levels, reach = (
        synapse_levels(builder, "", cells.layer, "refresh.bits"),
        refresh.step or math.inf,
    )
    return Refreshing(True, refresh.every, builder.buffer(1), SLACK, levels, reach)


def _coincidence(builder: Builder, cells: Cells, made: Storage, slots: int) -> Coincidence:
    lines, places = sum(cells.shape), sum(cells.shape) + WIDE
    size = math.prod(cells.shape) + WIDE
    padded = replace(
        made.pulsing, counts=builder.buffer(size), rounds=builder.buffer(size, np.uint32)
    )
    gains, asymmetries = (each.drawn if each else OFF for each in (made.gain, made.asymmetry))
    return Coincidence(
        on=True,
        slots=slots,
        rows=cells.shape[0],
        width=lines,
        pulsing=replace(padded, gains=gains, asymmetries=asymmetries),
        stream=builder.stream("pulse slots", cells.layer, WORD, UNIFORM),
        chances=builder.buffer(places, np.float32),
        signs=builder.buffer(places),
        fired=builder.buffer(math.ceil(slots / WORD) * places, np.uint32),
        kept=builder.buffer(1, np.int64),
        tally=builder.tally(f"extra writes {cells.layer}"),
    )


def _pulsing(
    builder: Builder, cells: Cells, pulse: Pulse, scatter: Vector, ages: Vector
) -> Pulsing:
    layer, size = cells.layer, math.prod(cells.shape)
    responses = (pulse.down, pulse.up)
    measured = [each for each in responses if isinstance(each, Curve)]
    level = Curve(x=measured[0].x[:2] if measured else (0.0, 1.0), y=(1.0, 1.0))
    curves = [each if isinstance(each, Curve) else level for each in responses]
    down, up = (each if isinstance(each, SoftBounds) else SoftBounds() for each in responses)
    scales, places = np.array([-down.scale, up.scale]), rounded_up(size, STRIDE)
    step, most, cycle_spread, scatter_spread = builder.numbers(
        lambda study: _pulse_numbers(study.chip.layer(layer).synapse)
    )
    return Pulsing(
        on=True,
        step=step,
        max_pulses=most,
        sizes=builder.amount(cells, 2 * size, lambda own: own.pulse_steps()[..., None] * scales),
        softness=builder.amount(cells, 2 * size, lambda own: _softness(own, down, up)),
        tabulated=bool(measured),
        curves=[table(curve, *curves) for curve in curves],
        line=_line(builder, cells, pulse, places),
        rounding=builder.stream("pulse rounding", layer, size, UNIFORM),
        cycle_spread=cycle_spread,
        cycles=builder.stream("pulse cycles", layer, places) if pulse.cycle_spread else OFF,
        scatter_spread=scatter_spread,
        scatters=builder.stream("pulse scatter", layer, size) if pulse.scatter else OFF,
        scatter=scatter,
        counts=builder.buffer(size),
        rounds=builder.buffer(size, np.uint32),
        singles=builder.buffer(size, np.uint32),
        queue=builder.buffer(size, np.uint32),
        ages=ages,
        tally=builder.tally("pulses"),
        cap_tally=builder.tally("pulse cap"),
    )


def _pulse_numbers(synapse: Synapse) -> tuple[float, ...]:
    """The step, the longest train, and the spreads from pulse to pulse and of the scatter."""
    pulse, (low, high) = synapse.update.pulse, synapse.range or (0, 0)
    assert pulse is not None
    most = pulse.max_pulses or math.ceil(RANGES_PER_TRAIN * (high - low) / pulse.step)
    return pulse.step, most, pulse.cycle_spread, pulse.scatter * pulse.step


def _line(builder: Builder, cells: Cells, pulse: Pulse, size: int) -> Line:
    def rails(side: int) -> Vector:
        if pulse.bound_spread:  # Each cell brings its own.
            return builder.buffer(size)
        return builder.amount(cells, size, lambda own: np.full((1, size), own.rails[side].flat[0]))

    return Line(
        cells=builder.buffer(size, np.uint32),
        weights=builder.buffer(size),
        sizes=builder.buffer(size),
        softness=builder.buffer(size),
        has_own_rails=pulse.bound_spread > 0,
        lows=rails(0),
        highs=rails(1),
        responses=builder.filled(size, 1.0),
        ahead=builder.buffer(ROUNDS + 1, np.int64),
        behind=builder.buffer(ROUNDS + 1, np.int64),
        ranks=builder.buffer(size, np.uint32),
    )


def _softness(cells: Cells, down: SoftBounds, up: SoftBounds) -> Vector:
    """Each response's softness over its rail, with the two directions along the last axis."""
    shares = [
        response.softness / rail if response.softness else np.zeros_like(rail)
        for response, rail in zip((down, up), cells.rails, strict=True)
    ]
    return np.stack(shares, axis=-1)
