"""The points of a sweep as they are run: the corners of one design share an η that is left out."""

from vlsi_sim.analysis.sweeping.figures import Record, variables
from vlsi_sim.analysis.sweeping.grid import Grid
from vlsi_sim.runs.plan import with_eta
from vlsi_sim.search.planning import LEAST, judges_corners, lacks_eta, shared_eta
from vlsi_sim.study import Study
from vlsi_sim.support.resources import Resources


class Points:
    """That η is chosen here and not on a worker, when the first of its corners is asked for."""

    def __init__(self, grid: Grid, resources: Resources) -> None:
        self.grid, self._resources = grid, resources
        self._shares_eta = judges_corners(grid.study)
        self._etas: dict[int, float | None] = {}
        """By each design's index at the first corner."""
        self._chosen: set[int] = set()

    def study(self, index: int) -> Study:
        study = self.grid.point(index)
        if not (self._shares_eta and lacks_eta(study)) or (eta := self._eta(index)) is None:
            return study
        self._chosen.add(index)
        learner = with_eta(study, eta).learner
        return study.model_copy(update={"learner": learner})  # Which still needs no file.

    def with_source(self, index: int, record: Record) -> Record:
        """A worker takes such an η for one that was given."""
        if index in self._chosen:
            self._chosen.remove(index)
            record[list(variables(self.grid.theory_only)).index("eta_source")] = LEAST
        return record

    def _eta(self, index: int) -> float | None:
        grid = self.grid
        designs = grid.size // grid.shape[0]
        if (first := index % designs) not in self._etas:
            corners = map(grid.point, range(first, grid.size, designs))
            self._etas[first] = shared_eta(corners, grid.theory_only, self._resources)
        return self._etas[first]
