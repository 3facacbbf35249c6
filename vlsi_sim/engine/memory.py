"""The memory that one die takes while it trains, as the assembly adds it up.

The assembly is run for a wafer with no dies, for which it counts every array and makes none.
"""

from weakref import ref

from vlsi_sim.engine.outline import outline
from vlsi_sim.engine.widths import MULTIPLE, dies_abreast
from vlsi_sim.fabrication import Cells, Wafer
from vlsi_sim.study import Study

LAYER_BYTES = 75e3
"""For the blocks that describe a layer to the kernels."""
PASSING_COPIES = 5
"""Of the weights, which Python holds beside a die while it makes, ages or tallies its cells."""
RULE_COPIES = 8
"""Of the weights, as room for the arrays of a rule in Python."""

_latest: dict[bool, tuple[object, float]] = {}
"""The latest answer. A note on the chip would not serve a search, whose every chip is new."""


def working_bytes(study: Study) -> float:
    """A generous estimate of the memory that one die takes while it trains."""
    return _assembled_bytes(study, is_driven=False) + _probe_bytes(study)


def driven_bytes(study: Study) -> float:
    """A generous estimate of the memory of one die that Python drives."""
    return _assembled_bytes(study, is_driven=True) + _probe_bytes(study)


def _probe_bytes(study: Study) -> float:
    """What recording the angle takes: a driven copy of the die, and room for two updates."""
    if "angle" not in study.run.record:
        return 0.0
    return _assembled_bytes(study, is_driven=True) + 8 * RULE_COPIES * study.chip.shapes.cells


def _assembled_bytes(study: Study, is_driven: bool) -> float:
    asked, size = _latest.get(is_driven, (None, 0.0))
    if asked != (sizes := _what_sets_sizes(study)):
        size = _count(study, is_driven)
        _latest[is_driven] = sizes, size
    return size


def _what_sets_sizes(study: Study) -> object:
    """A key for the memory of a study's die, which keeps no data set alive."""
    run = study.run.steps, study.run.record, study.run.hold, study.run.initial_weights is None
    task = ref(study.task), study.source.nbytes  # The file that it names may have changed.
    return outline(study), task, run


def _count(study: Study, is_driven: bool) -> float:
    # These load Numba, for which a command that trains nothing should not wait.
    from vlsi_sim.engine.assembly.builder import Builder
    from vlsi_sim.engine.assembly.controls import controls
    from vlsi_sim.engine.assembly.dies import assemble
    from vlsi_sim.engine.drops import with_drop_records

    builder, shapes = Builder(Wafer(study, []), wires_all=is_driven), study.chip.shapes
    die = assemble(builder, [Cells(builder.wafer, layer) for layer in range(len(shapes))])
    with_drop_records(builder, die)
    copies, descriptions = PASSING_COPIES, 1.0
    if is_driven:
        descriptions += len(controls(builder, die).networks)
        copies += RULE_COPIES
    elif dies_abreast(study, MULTIPLE) > 1:
        descriptions /= MULTIPLE  # Dies that lie side by side share one.
    return (
        sum(builder.ledger.taken)
        + 8 * copies * shapes.cells
        + LAYER_BYTES * descriptions * len(shapes)
    )
