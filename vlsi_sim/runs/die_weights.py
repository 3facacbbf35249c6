"""Gives one trained die's weights back in the data's own units."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral

from vlsi_sim.errors import InputError, brief
from vlsi_sim.fabrication import Wafer
from vlsi_sim.fabrication.reading import as_read, beyond_the_weights
from vlsi_sim.findings import announce
from vlsi_sim.runs.training import Trained
from vlsi_sim.study import Study
from vlsi_sim.study.route import route_of
from vlsi_sim.support.statistics import Array
from vlsi_sim.weights.layers import in_own_units
from vlsi_sim.weights.scaling import InputScale


def check_die(die: object, dies: int) -> None:
    if not isinstance(die, Integral) or not 0 <= int(die) < dies:
        raise InputError(f"die = {brief(die)}: must be a whole number from 0 to {dies - 1:,}")


def matrices_of_die(
    study: Study, numbers: Sequence[int], trained: Trained, die: int, effective: bool = False
) -> list[Array]:
    """One die's matrices as it stores them, or if `effective`, as it reads them."""
    check_die(die, len(numbers))
    if not trained.survived[die]:
        raise InputError(f"die = {die}: diverged, so it has no weights to give. Choose another")
    own, matrices = Wafer(study, [numbers[die]]), [layer[die] for layer in trained.weights]
    if effective:
        route = route_of(study)
        at_the_end = replace(own, study=route.at(study.run.steps or 0)) if route else own
        announce(beyond_the_weights(at_the_end.study))
        matrices = [as_read(at_the_end, k, each[None])[0] for k, each in enumerate(matrices)]
    (centre,), (width,) = own.input_scale()
    return in_own_units(matrices, study.chip.shapes, InputScale(centre, width))
