"""Finds the shared settings that a user's rule does not act on, by trying it without each."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from vlsi_sim.study import Study
from vlsi_sim.support.statistics import Array

TRIAL_STEPS = 100
TRIAL_ETA = 1e-3
"""For a study that leaves η to be chosen."""
_SHARED = (
    *("batch", "baseline", "baseline_rate", "readings", "distribution"),
    *("decay", "weight_decay", "momentum", "anneal.eta", "anneal.sigma"),
)


def unread_settings(study: Study) -> tuple[str, ...]:
    """The paths of those that are set, and without which its step asks for the same changes."""
    learner, given = study.learner, dict(study.learner.departures())
    names = [name for name in _SHARED if name in given and learner.uses(f"learner.{name}")]
    if learner.is_compiled or not names:
        return ()
    changes: dict[str, Any] = {"run": {"steps": TRIAL_STEPS}, "spec": {}, "size": {}}
    changes["sweep"] = {"corners": {}}
    changes["learner.eta"] = learner.eta or TRIAL_ETA
    # A schedule may start late, so one that starts at once stands in for it.
    changes |= {f"learner.{name}": 0.5 for name in names if name.startswith("anneal.")}
    # A step that cannot run shows nothing. The run itself will say what is wrong with it.
    with suppress(Exception):
        return _without_effect(study.replace(changes), tuple(names))
    return ()


@lru_cache(maxsize=8)
def _without_effect(trial: Study, names: tuple[str, ...]) -> tuple[str, ...]:
    passes, asked = _calls(trial)
    if not (asked.any() and np.isfinite(asked).all()):
        return ()
    defaults, unread = type(trial.learner).model_fields, []
    for name in names:
        default = defaults[name].default if name in defaults else 1.0
        with suppress(Exception):  # A step that cannot do without a setting reads it.
            other_passes, other = _calls(trial.replace({f"learner.{name}": default}))
            if other_passes == passes and np.array_equal(other, asked):
                unread.append(f"learner.{name}")
    return tuple(unread)


def _calls(trial: Study) -> tuple[int, Array]:
    """The passes that one die makes, and a fingerprint of each change that its rule asks for."""
    from vlsi_sim.engine.controlled import NO_FACTORS, Factors, Layers
    from vlsi_sim.runs.stepping import SteppedLot, with_counted_calls

    asked: list[float] = []

    class Watched(SteppedLot):
        def write(self, changes: Layers, factors: Factors = NO_FACTORS) -> None:
            asked.extend(float(np.linalg.norm(each)) for each in changes)
            asked.extend(float(np.sum(each)) for each in changes)
            super().write(changes, factors)

    lot = Watched(with_counted_calls(trial), [0])
    lot.advance(TRIAL_STEPS)
    return lot.passes - int(lot.tallies().get("held", [[0, 0]])[0][1]), np.array(asked)
