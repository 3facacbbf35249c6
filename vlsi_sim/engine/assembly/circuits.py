"""Wires the learning circuit's own parts: injectors, and a held baseline."""

from dataclasses import replace

import numpy as np

from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.assembly.variations import varying
from vlsi_sim.engine.kernels.chip.forward import LayerCircuit
from vlsi_sim.engine.kernels.chip.injectors import STATE, Injector
from vlsi_sim.engine.kernels.chip.variations import Varying
from vlsi_sim.engine.kernels.learning.holding import HeldBaseline
from vlsi_sim.engine.machine.blocks import OFF
from vlsi_sim.study import Study
from vlsi_sim.study.workload import perturbs_by_writes


def has_injectors(study: Study) -> bool:
    """Whether perturbing leaves anything in the cells of any layer."""
    chip, learner = study.chip, study.learner
    return learner.perturbs_weights and any(
        perturbs_by_writes(chip, learner, k) or not chip.layer(k).perturbation.residue.is_always(0)
        for k in range(chip.depth)
    )


def injector(builder: Builder, index: int, layer: LayerCircuit) -> Injector:
    chip, learner = builder.wafer.study.chip, builder.wafer.study.learner
    cells, injection = chip.shapes[index].cells, layer.at_weights
    residue = _once_for_each_zeta(builder, "perturbation.residue", index)
    made = Injector(
        on=True,
        zeta=injection.zeta.values,
        latest=builder.buffer(cells),
        state=builder.buffer(len(STATE), np.int64),
        any_writes=any(perturbs_by_writes(chip, learner, each) for each in range(chip.depth)),
        residue=residue,
        left=builder.buffer(cells) if residue else OFF,
    )
    if injection.written is OFF:
        return made
    return replace(
        made,
        gain=_once_for_each_zeta(builder, "perturbation.gain", index),
        asked=builder.buffer(cells),
        weights=builder.buffer(cells),
        scatter=OFF if layer.reading.scatter is OFF else builder.buffer(cells),
        written=injection.written,
        is_reversed=injection.is_reversed,
        tally=builder.tally(f"extra writes {index}") if builder.wires_all else OFF,
    )


def _once_for_each_zeta(builder: Builder, name: str, layer: int) -> Varying:
    wired = varying(builder, name, layer)
    return wired and replace(wired, pace=OFF)


def held_baseline(builder: Builder) -> HeldBaseline:
    shapes, steps = builder.wafer.study.chip.shapes, builder.wafer.study.time_steps
    size = shapes.cells + steps * (shapes[0].input_size + shapes[-1].output_size)
    return HeldBaseline(
        on=True,
        errors=builder.buffer(1),
        conditions=builder.filled(size, np.nan),
        changes=builder.buffer(1, np.int64),
        tally=builder.tally("held"),
    )
