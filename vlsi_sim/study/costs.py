"""What one learning step costs in time and energy, and the chip in area. None where not given."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from vlsi_sim.devices import Chip
from vlsi_sim.devices.components.transistors import Transistors
from vlsi_sim.devices.effects import is_per_layer
from vlsi_sim.devices.placement import Placement, placements
from vlsi_sim.devices.schema.physics import Extent
from vlsi_sim.devices.shape import LayerShape
from vlsi_sim.devices.units.quantities import rounded, spelled
from vlsi_sim.study.converters import conversion_energy, converters
from vlsi_sim.study.notes import noted
from vlsi_sim.study.programming import Work, programming_costs
from vlsi_sim.study.study import Study


def step_time(study: Study) -> float | None:
    """The time of one step in s: as stated, or else that of its passes and writes."""
    return study.learner.step_time(study.chip.cost, study.uses)


def write_interval(study: Study) -> float | None:
    """The time from one write to the next in s, for which leak and drift act after each."""
    return study.learner.write_interval(study.chip.cost, study.uses)


def step_energy(study: Study) -> float | None:
    """The energy of one step in J: that of its passes, its readings and the cells it writes."""
    inference, cost = inference_energy(study), study.chip.cost
    if inference is None or cost.write_energy is None:
        return None
    writes = cells_written(study)
    readings = study.learner.readings_per_step * conversion_energy(study, "reading")
    # A backward pass reads every cell as a forward one does, but between converters of its own.
    converting = conversion_energy(study, "backward") - conversion_energy(study, "forward")
    readings += study.learner.backward_passes * converting
    return study.learner.passes * inference + readings + writes * cost.write_energy


@dataclass(frozen=True)
class LayerCost:
    """What one layer's `uses` take in one pass. A time or an energy is None without its rate."""

    cells: int
    """The cells that a mask leaves."""
    uses: int
    time: float | None
    """The time, in s. The layers work at once, so a pass takes the longest of these."""
    energy: float | None
    """The energy, in J."""


def layer_costs(study: Study) -> list[LayerCost]:
    time, steps = study.chip.cost.read_time, study.time_steps
    return [
        LayerCost(
            each.synapses,
            each.uses * steps,
            None if time is None else time * each.uses * steps,
            _layer_energy(study, layer),
        )
        for layer, each in enumerate(study.chip.shapes)
    ]


def _layer_energy(study: Study, layer: int) -> float | None:
    energy, shape = study.chip.cost.read_energy, study.chip.shapes[layer]
    if energy is None:
        return None
    reads = shape.synapses * shape.uses * study.time_steps
    return energy * reads + conversion_energy(study, "forward", layer)


def inference_time(study: Study) -> float | None:
    """The time of one pass in s."""
    time = study.chip.cost.read_time
    return None if time is None else time * study.uses


def inference_energy(study: Study) -> float | None:
    """The energy of one pass in J: each cell and each converter, in each use."""
    energy = study.chip.cost.read_energy
    reads = sum(each.synapses * each.uses for each in study.chip.shapes) * study.time_steps
    return None if energy is None else energy * reads + conversion_energy(study, "forward")


def run_costs(study: Study) -> dict[str, float | None]:
    """What `[spec]` may limit: the area, and the energy and time of programming and all steps."""
    if study.run.conditions and study.others:  # As if it were all spent at the dearest corner.
        each = [run_costs(own) for own in study.others.values()]
        known = {
            name: [cost for own in each if (cost := own[name]) is not None] for name in each[0]
        }
        return {name: max(own) if len(own) == len(each) else None for name, own in known.items()}
    return {"area": chip_area(study)} | total_costs(study, study.run.steps)


def total_costs(
    study: Study, steps: int | None, programming: Work | None = None
) -> dict[str, float | None]:
    """The energy and time of so many steps, and of programming: as measured, or else its most."""
    first = programming_costs(study, programming)
    return {
        name: None if steps is None or rate is None else steps * rate + (first[name] or 0.0)
        for name, rate in (("energy", step_energy(study)), ("time", step_time(study)))
    }


def cost_excess(study: Study) -> dict[str, float]:
    """The log(cost / limit) of each cost that `[spec]` limits. An unknown cost is infinite."""
    limits = study.spec.cost_limits
    costs = run_costs(study) if limits else {}
    excess = {}
    for name, limit in limits.items():
        cost = costs[name]
        # Rounded, so that 1,000 steps of 4 µs meet a limit of 4 ms.
        ratio = math.inf if cost is None else rounded(cost / limit, 12)
        excess[name] = math.log(ratio) if ratio else -math.inf
    return excess


def cost_text(name: str, amount: float, digits: int = 3) -> str:
    """An area, a time or an energy with its unit."""
    if name in ("area", "gate_area"):
        is_large = 10**digits <= amount < 1e9
        return f"{amount:,.0f} µm²" if is_large else f"{amount:.{digits}g} µm²"
    return spelled(amount, {"time": "s", "energy": "J"}[name], digits)


def cells_written(study: Study) -> float:
    """How many cells a step writes on average. Each write reaches all of them, or one site's."""
    shapes, learner = study.chip.shapes, study.learner
    cells = learner.writes * shapes.synapses
    cells += sum(writes * shapes[k].synapses for k, writes in learner._extra_writes.items())
    return cells if learner.schedule == "parallel" else cells / learner.site_count(study.chip)


def chip_area(study: Study) -> float | None:
    """The area in µm²: cells, capacitors, converters, and gates, which count at least once."""
    chip, cost, gates = study.chip, study.chip.cost, gate_area(study) or 0.0
    total = gates * max(cost.layout_factor or 1.0, 1.0)
    total += sum(each.area for each in converters(study))
    for layer, shape in enumerate(chip.shapes):
        capacitor = chip.layer(layer).synapse.capacitor
        # Bare gates are only a lower bound on the area, which could pass a chip that is too large.
        if capacitor is None and cost.cell_area is None and not (gates and cost.layout_factor):
            return None
        cell = (cost.cell_area or 0.0) + (capacitor.area if capacitor else 0.0)
        total += shape.synapses * cell
    return total


class Pairs(NamedTuple):
    """The matched transistors behind one mismatch."""

    placed: Placement
    transistors: Transistors
    number: int

    @property
    def gate_area(self) -> float:
        return 2 * self.transistors.width * self.transistors.length * self.number


def gate_area(study: Study) -> float | None:
    """The area of all gates in µm², at 2·W·L a pair. None if no transistors give a mismatch."""
    areas = [each.gate_area for each in transistor_pairs(study)]
    return rounded(sum(areas)) if areas else None


def transistor_pairs(study: Study) -> Iterator[Pairs]:
    """One pair for each element, or for each group of elements that share their mismatch."""
    chip, site = study.chip, study.learner.site
    pairs = noted(chip, ("pairs", site), lambda: list(_pairs(chip, site)))
    return (each for each in pairs if study.learner.uses(f"chip.{each.placed.name}"))


def _pairs(chip: Chip, site: Extent) -> Iterator[Pairs]:
    of_the_die = set()
    for placed in placements(chip, site):
        holder: Any = chip.layer(placed.layer) if is_per_layer(placed.name) else chip
        for name in (*placed.name.split("."), "mismatch"):
            holder = holder and holder.given(name)
        sharing = placed.variation.shared_mismatch
        if not isinstance(holder, Transistors) or (sharing == "die" and placed.name in of_the_die):
            continue
        if sharing == "die":
            of_the_die.add(placed.name)
        yield Pairs(placed, holder, _draws(placed, chip.shapes[placed.layer]))


def _draws(placed: Placement, layer: LayerShape) -> int:
    sharing, shape = placed.variation.shared_mismatch, placed.shape
    if sharing is None:
        return layer.synapses if placed.extent == "weight" else math.prod(shape)
    return 1 if sharing == "die" else shape[sharing == "column"]
