"""Some dies in memory, wired for one `outline`, with the views of them that Python needs."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.assembly.dies import assemble
from vlsi_sim.engine.carrying import Held, Pair, Place, pairs_of, state_of
from vlsi_sim.engine.machine.blocks import OFF, Integers, Packed, Vector
from vlsi_sim.engine.models import Callbacks, with_models
from vlsi_sim.engine.outline import outline
from vlsi_sim.fabrication import Cells, Hold
from vlsi_sim.study import Study


class Wiring:
    """All that points into the dies' memory, so that a new wiring leaves nothing stale."""

    def __init__(self, builder: Builder, stop: Integers) -> None:
        self.builder, self.wafer, dies = builder, builder.wafer, len(builder.wafer.dies)
        self.cells = [Cells(self.wafer, layer) for layer in range(self.wafer.study.chip.depth)]
        self.callbacks = Callbacks(builder, stop)
        die = with_models(assemble(builder, self.cells), builder, self.callbacks)
        self.weights: list[Vector] = [
            builder.by_die(layer.weights).reshape(dies, *cells.shape)
            for layer, cells in zip(die.layers, self.cells, strict=True)
        ]
        self.ages = {
            index: builder.by_die(layer.storage.ages).reshape(self.weights[index].shape)
            for index, layer in enumerate(die.layers)
            if self.cells[index].synapse.decays
        }
        self.teacher = [builder.by_die(each.weights) for each in die.drifting or ()]
        """Its weights, if they drift."""
        self.outputs = OFF if die.meter.outputs is OFF else builder.by_die(die.meter.outputs)
        self.diverged_at: Integers = die.diverged_at.reshape(-1)[:dies]
        self.error_limits: Vector = die.error_limit.reshape(-1)[:dies]
        storages = (layer.storage for layer in die.layers if layer.storage)
        self.clocks = [each.refreshing.elapsed for each in storages if each.refreshing]
        """The steps that have passed for each layer's refresh, by die."""
        self.has_wires = any(layer.wires for layer in die.network.layers)
        self.die = replace(die, exchanges=builder.exchanges or OFF)
        self._blocks: dict[str, Any] = {"die": self.die}
        self._visited: tuple[Wiring, list[Pair]] | None = None

    @cached_property
    def packed(self) -> Packed:
        return Packed(self.die, self.builder.groups)

    def pack(self, name: str, block: Any) -> Packed:
        """Pack another block over these dies. Its buffers then go along to other corners."""
        self._blocks[name] = block
        vars(self).pop("memory", None)
        return Packed(block, self.builder.groups)

    @cached_property
    def memory(self) -> dict[Place, Held]:
        return state_of(self._blocks, self.builder)

    @cached_property
    def hold(self) -> Hold:
        return Hold(self.wafer)

    @property
    def elapsed(self) -> float:
        """The steps that the refresh has counted."""
        return max((float(each.max()) for each in self.clocks), default=0.0)

    def suits(self, study: Study) -> bool:
        """Whether `refill` can give the dies this study's numbers."""
        own = self.wafer.study
        if study.learner.sigma != own.learner.sigma and self.has_wires:
            return False  # Wires are solved to a share of σ.
        return (outline(study), study.task, study.run) == (outline(own), own.task, own.run)

    def refill(self, study: Study) -> None:
        """Give the dies the numbers of a study that this wiring `suits`."""
        if study.chip is not self.wafer.study.chip:
            vars(self).pop("hold", None)
        before, self.wafer = self.cells, replace(self.wafer, study=study)
        self.cells = [Cells(self.wafer, each.layer) for each in before]
        self.builder.ledger.refills.refill(self.cells, before, self.builder.abreast)
        if any(new.design != old.design for new, old in zip(self.cells, before, strict=True)):
            self.set_weights(list(map(Cells.taking_over, self.cells, before, self.weights)))

    def take_over(self, other: "Wiring") -> None:
        """Become a copy of the same dies at another corner, but measure with noise of its own."""
        assert self.builder.abreast == other.builder.abreast
        if self._visited is None or self._visited[0] is not other:
            theirs = {place: held for place, held in other.memory.items() if place[1] != "meter"}
            self._visited = other, pairs_of(self.memory, theirs)
        self.go_on_from(*self._visited)

    def go_on_from(self, other: "Wiring", pairs: list[Pair]) -> None:
        """Take another wiring's weights and models' states, and these of its buffers."""
        for new, old in pairs:
            new[:] = old
        self.set_weights(list(map(Cells.taking_over, self.cells, other.cells, other.weights)))
        self.callbacks.go_on_from(other.callbacks)

    def set_weights(self, layers: list[Vector]) -> None:
        for weights, new in zip(self.weights, layers, strict=True):
            weights[:] = new
        # A ζ that Python has left in the cells goes with the weights that they had.
        for layer in self.die.layers if self.builder.wires_all else ():
            if layer.injector:
                layer.injector.state[:] = 0

    def move_slow_noise_on(self, pause: int = 0) -> None:
        """Give slow noise a state that the weights have not learnt: one for each `pause`.

        A die is judged on one such state. A mean over several would hide those in which it fails.
        """
        for each in self.builder.slow_states:
            each.draw(self.wafer, f"after pause {pause}")
