"""What do the dies do?"""

from vlsi_sim.analysis.stability.measured_bound import held_to_bounds
from vlsi_sim.runs.running import simulation_of
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.search.planning import planned
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources


def simulate(
    study: Study, *, threads: int | None = None, progress: Progress = silent
) -> Simulation:
    """Fabricate the study's dies and train them. The result does not depend on `threads`.

    Parameters
    ----------
    study
        The chip, its learner, its task and its run.
    threads
        How many to use; one for each core by default.
    progress
        Is called with each stage's name and the share that is done, as a `ProgressBar` is.

    Returns
    -------
    Simulation
        The learning curve, the `residual` error with its standard error, and the `diagnostics`.

    Examples
    --------
    >>> study = vs.load("examples/small.toml")
    >>> run = vs.simulate(study)
    >>> run.dies, run.diverged, run.residual < 0.005
    (40, 0, True)
    """
    resources = Resources(threads, progress)
    run = simulation_of(planned(study, resources), resources)
    return held_to_bounds(run, resources, run.count) if study.is_specified else run
