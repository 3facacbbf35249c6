"""Maps a layer's weights to conductances, and gives its wires' solver its memory."""

import math
from dataclasses import replace

import numpy as np

from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.assembly.flat_arrays import rounded_up
from vlsi_sim.engine.kernels.chip.wires import DropRecord, OtherSide, WireLine, Wires
from vlsi_sim.engine.machine.blocks import OFF
from vlsi_sim.engine.machine.lanes import LANES
from vlsi_sim.study import Study

TOLERANCE = 1e-8
"""Of a solve's residual, as a share of the inputs. The error of V is never larger."""
TOLERANCE_PER_SIGMA = 1e-5
"""Since a perturbing rule divides the difference of two passes by σ."""
ROUNDING = 1e-16


def wires(builder: Builder, layer: int) -> Wires:
    study = builder.wafer.study
    array, limits = study.chip.layer(layer).array, study.chip.layer(layer).synapse.range
    if not array.has_wires:
        return OFF  # type: ignore[no-any-return]
    assert array.conductance is not None
    assert limits is not None
    (least, most), (low, high), is_pair = array.conductance, limits, array.mapping == "pair"
    siemens_per_weight = (most - least) / (max(-low, high) if is_pair else high - low)
    floor = least / siemens_per_weight
    shape = study.chip.shapes[layer].matrix
    rows, columns = map(min, array.tile or shape, shape)
    padded = rounded_up(rows, LANES)
    segments, terminals = (
        siemens_per_weight * np.broadcast_to(each, 2)
        for each in (array.wire_resistance, array.terminal_resistance)
    )
    input_lines, output_lines = (
        WireLine(segment, terminal, builder.buffer(count), builder.buffer(count))
        for segment, terminal, count in zip(segments, terminals, (columns, padded), strict=True)
    )
    tolerance = TOLERANCE
    if study.learner.perturbs:
        tolerance = min(tolerance, TOLERANCE_PER_SIGMA * _least_sigma(study))
    # The sum is a difference of currents, of which G₀ carries no signal and poor wires pass little.
    lengths = np.array([rows, columns])
    loading = most / siemens_per_weight * np.sum(lengths * (terminals + segments * lengths / 2))
    tolerance *= (most - least) / most / (1 + loading)
    return Wires(
        on=True,
        arrays=2 if is_pair else 1,
        least=floor if is_pair else 0.0,
        at_zero=floor if is_pair else floor - low,
        columns=shape[1],
        tile_rows=rows,
        tile_columns=columns,
        input_lines=input_lines,
        output_lines=output_lines,
        tolerance=max(tolerance, ROUNDING),
        unsolved=builder.buffer(1, np.int64),
        conductances=builder.buffer(padded * columns),
        residual=builder.buffer(padded * columns),
        direction=builder.buffer(padded * columns),
        response=builder.buffer(padded * columns),
        present=builder.present(layer),
    )


def _least_sigma(study: Study) -> float:
    annealed = study.learner.anneal.table("sigma", study.run.steps)
    return study.learner.sigma * (math.exp(annealed[1].min()) if annealed else 1.0)


def from_the_other_side(builder: Builder, wired: Wires, matrix: tuple[int, int]) -> Wires:
    """A layer's wires, driven at the neurons and sensed at the inputs."""
    rows, columns = matrix
    side = OtherSide(*map(builder.buffer, (columns, rows * columns, columns, rows)))
    record = DropRecord(OFF, OFF, voltages=builder.buffer(wired.residual.shape[1]))
    return replace(wired, record=record, other_side=side)


def recording(builder: Builder, wired: Wires, weights: int) -> Wires:
    """A copy of the wires that also adds up the drop at each cell."""
    record = DropRecord(
        lost=builder.buffer(wired.arrays * weights),
        driven=builder.buffer(1),
        voltages=builder.buffer(wired.residual.shape[1]),
    )
    return replace(wired, record=record)
