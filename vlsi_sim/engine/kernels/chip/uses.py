"""The forward path of a chip that uses an array many times in a pass.

What goes from layer to layer has a row for each pattern, or in a sequence for each time step. An
array has as many rows for each of those as it has positions. Each use goes through the stages of
`forward`, with the same mismatch and new noise.
"""

from vlsi_sim.engine.kernels.arithmetic.algebra import clear, copy
from vlsi_sim.engine.kernels.arithmetic.rows import FIRST, ONE_ROW, SignalRows, copy_rows, row
from vlsi_sim.engine.kernels.chip.converters import amplify
from vlsi_sim.engine.kernels.chip.convolution import pool, unfold
from vlsi_sim.engine.kernels.chip.forward import (
    Forcing,
    LayerCircuit,
    LayerPass,
    Network,
    forward_dense,
    respond_in_row,
    sum_synapses,
)
from vlsi_sim.engine.machine.apart import apart
from vlsi_sim.engine.machine.blocks import Vector
from vlsi_sim.engine.machine.lanes import WIDE, load_wide, store, use_wide_vectors
from vlsi_sim.engine.machine.options import inlined, kernel
from vlsi_sim.engine.machine.references import part


@inlined
def positions_of(layer: LayerCircuit) -> int:
    return max(len(layer.sliding.corners), 1)


@inlined
def given_by(layer: LayerCircuit, turn: int) -> SignalRows:
    """What a layer passes on."""
    signals = layer.passes[turn]
    return signals.pooled if len(layer.sliding.corners) else signals.outputs


@inlined
def _copy(target: Vector, source: Vector, dies: int) -> None:
    """Dies side by side are stored as wide as they are next loaded, or that would stall."""
    if dies == 1:
        copy(target, source)
    else:
        for k in range(0, len(source), WIDE):
            store(target, k, load_wide(source, k))


@inlined
def _gather(layer: LayerCircuit, signals: LayerPass, index: int) -> None:
    """The array's inputs: the patches of one incoming row, or that row and the last outputs."""
    values = row(signals.incoming, index)
    if len(layer.sliding.corners):
        unfold(signals.inputs, index * positions_of(layer), layer.sliding, values)
        return
    inputs = row(signals.inputs, index)
    _copy(inputs, values, signals.inputs.dies)
    if layer.is_recurrent:
        _copy(part(inputs, len(values), len(layer.before)), layer.before, signals.inputs.dies)


@inlined
def _fill_inputs(layer: LayerCircuit, network: Network, is_first: bool, index: int) -> None:
    positions = positions_of(layer)
    for turn in range(len(layer.passes)):
        signals = layer.passes[turn]
        if not signals.incoming.width:
            continue
        _gather(layer, signals, index)
        driven = len(layer.sliding.offsets) or signals.incoming.width
        for position in range(positions if is_first and network.driver.on else 0):
            inputs = row(signals.inputs, index * positions + position)
            amplify(part(inputs, 0, driven), network.driver)
    if layer.clean.incoming.width:
        _gather(layer, layer.clean, index)


@inlined
def _sum_rows(layer: LayerCircuit, network: Network, first: int, count: int, time: int) -> None:
    """The sums of some of the array's rows, in each pass."""
    together = count if layer.is_one_product else ONE_ROW
    for turn in range(len(layer.passes)):
        if turn and layer.repeats_sums:
            copy_rows(layer.passes[turn].sums, layer.passes[0].sums, first, count)
            continue
        use = first
        while use < first + count:
            goes_on = time + use > (first if len(layer.passes) > 1 else FIRST)
            sum_synapses(layer, network, turn, use, together, goes_on and layer.reads_once)
            use += together


@kernel
def _force(sums: Vector, forcing: Forcing, target: Vector, before: Vector) -> None:
    """sums += λ·(t − y′)"""
    use_wide_vectors()
    strength = forcing.strength[0]
    for k in range(len(sums)):
        sums[k] += strength * forcing.reached[k] * (target[k] - before[k])


@inlined
def _respond_and_pass_on(layer: LayerCircuit, network: Network, index: int) -> None:
    positions, forcing = positions_of(layer), layer.forcing
    for turn in range(len(layer.passes)):
        signals, first = layer.passes[turn], index * positions
        if len(forcing.reached):
            _force(row(signals.sums, index), forcing, row(forcing.targets, index), layer.before)
        for position in range(positions):
            respond_in_row(layer, signals, network.signs[turn], first + position, position)
        if len(layer.sliding.corners):
            pooled = row(signals.pooled, index)
            winners = part(signals.winners, index * len(pooled), len(pooled))
            pool(pooled, winners, layer.sliding, signals.outputs, first)
        elif len(layer.before):
            _copy(layer.before, row(signals.outputs, index), signals.outputs.dies)


@apart
def use_layers(network: Network, rows: int, time: int) -> None:
    """All passes over so many patterns, or one pass over so many time steps from `time` on."""
    use_wide_vectors()
    for depth in range(len(network.layers)):
        layer = network.layers[depth]
        positions = positions_of(layer)
        is_free = layer.is_one_product and positions == 1 and not layer.is_recurrent
        first, count = FIRST, rows if is_free else ONE_ROW
        while first < rows:
            for index in range(first, first + count):
                _fill_inputs(layer, network, depth == 0, index)
            _sum_rows(layer, network, first * positions, count * positions, time)
            for index in range(first, first + count):
                _respond_and_pass_on(layer, network, index)
            first += count


@inlined
def start_from_rest(network: Network) -> None:
    """A sequence starts from outputs and sums of 0."""
    for depth in range(len(network.layers)):
        clear(network.layers[depth].before)
        clear(network.layers[depth].settling.earlier)


@inlined
def forward(network: Network, teacher: Network, rows: int) -> None:
    """All passes of the chip and of its ideal teacher. Either may have no layers."""
    if network.reuses or teacher.reuses:
        use_layers(teacher, rows, FIRST)
        use_layers(network, rows, FIRST)
    else:
        forward_dense(network, teacher, rows)
