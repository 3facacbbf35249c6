"""The ways of getting weights onto a die, each as the changes that it makes to a study."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from vlsi_sim.analysis.comparing.stand_ins import (
    ideal_chip,
    lacking,
    noisy_chip,
    with_forward_converters,
)
from vlsi_sim.devices.effects import has_slots
from vlsi_sim.errors import InputError, brief, suggest
from vlsi_sim.fabrication import Wafer
from vlsi_sim.learners import Learner
from vlsi_sim.study import Study
from vlsi_sim.study.circuit import SLOTS
from vlsi_sim.study.notes import effects_of
from vlsi_sim.study.sections.program import EXACT, Program

Change = Callable[[Study], Study]
AS_GIVEN = "given"
"""The way that programs `run.initial_weights` as they are. Any other must beat it to be of use."""

_OF_ANY_RULE = ("batch", "momentum", "weight_decay", "anneal")
_OF_PERTURBING = ("schedule", "distribution", "baseline", "baseline_rate", "readings")
_FRESH = "It is judged as soon as it is written, though its cells age. Give run.hold."
_STAND_IN = "Where chip.backward is missing, the forward converters stand in, with `normalise`."


@dataclass(frozen=True)
class Way:
    """One way. Its changes are made to the study at each corner."""

    name: str
    trained: Change
    """Gives the study that is tuned and trained."""
    is_copied: bool = False
    """Whether that is of another chip, whose weights are then programmed into the dies."""
    note: str = ""


def ways_of(study: Study, wanted: Iterable[str | Learner] | str | Learner | None) -> list[Way]:
    """The ways that are asked for, by name or as a learner. By default, all named ones."""
    known = {way.name: way for way in _named_ways(study)}
    if wanted is None:
        has_weights = study.run.initial_weights is not None
        return [way for way in known.values() if has_weights or way.name != AS_GIVEN]
    ways: dict[str, Way] = {}
    is_one = isinstance(wanted, str | Learner) or not isinstance(wanted, Iterable)
    for each in [wanted] if is_one else wanted:
        if isinstance(each, Learner):
            name = f"{each.rule} (way {len(ways) + 1})" if each.rule in known | ways else each.rule
            ways[name] = Way(name, partial(Study.replace, changes={"learner": each}))
        elif isinstance(each, str) and each in known:
            ways[each] = known[each]
        else:
            raise InputError(f"way {brief(each)}: no such way. {suggest(each, known)}")
    if not ways:
        raise InputError(f"ways: names none. Valid: {', '.join(known)}")
    return list(ways.values())


def _named_ways(study: Study) -> list[Way]:
    chip = study.chip
    backward = "" if chip.backward_layers == chip.shapes.passing_back else _STAND_IN
    if not chip.shapes.passing_back:
        backward = "One layer needs no backward pass, so this is `in-loop`."
    ages = any(e.field.acts("hold") for e in effects_of(chip) if e.field.name.startswith("synapse"))
    fresh = _FRESH * (ages and not study.run.hold)
    varies = any(e.variation.has_mismatch and e.field.acts("forward") for e in study.placements())
    reused = "Its mismatch is drawn anew in each use of an array." * (varies and study.uses > 1)
    one_by_one = "Its cells are pulsed one by one, without `slots`." * has_slots(chip)
    return [
        Way(AS_GIVEN, _untrained, is_copied=True, note=fresh),
        Way("copy", partial(_off_chip, ideal_chip), is_copied=True, note=fresh),
        Way("noise-aware", partial(_off_chip, noisy_chip), is_copied=True, note=reused),
        Way("in-loop", lambda each: _with_rule("gradient", lacking(each, "backward"))),
        Way(
            "backward", lambda e: with_forward_converters(_with_rule("gradient", e)), note=backward
        ),
        Way("node", partial(_with_rule, "node")),
        Way("weight", lambda each: _with_rule("weight", lacking(each, SLOTS)), note=one_by_one),
    ]


def _learner(rule: str, study: Study, names: Iterable[str]) -> dict[str, Any]:
    written = study.learner.written()
    return {name: written[name] for name in names if name in written} | {"rule": rule}


def _with_rule(rule: str, study: Study) -> Study:
    """The study under a rule, with those of its learner's settings that suit that rule too."""
    names = (*_OF_ANY_RULE, "delay", *_OF_PERTURBING * (rule != "gradient"))
    names += ("eta", "sigma") * (rule == study.learner.rule)  # One start of the search.
    return study.replace({"learner": _learner(rule, study, names)})


def _off_chip(stand_in: Change, study: Study) -> Study:
    learner = _learner("gradient", study, _OF_ANY_RULE)
    changes = {"learner": learner, "run.hold": 0, "run.program": EXACT}
    changes |= {"run.conditions": (), "spec": {}, "sweep": {"corners": {}}, "size": {}}
    return stand_in(lacking(study, "backward").replace(changes))


def _untrained(study: Study) -> Study:
    if study.run.initial_weights is None:
        raise InputError("run.initial_weights: is missing, so there are no weights to program")
    rule = "node" if study.task.plant else "gradient"  # A plant need not have a gradient.
    return study.replace({"learner": _learner(rule, study, _OF_ANY_RULE)})


def for_programming(source: Study, study: Study) -> Study:
    """The study of dies that are given the weights that `source` trained, and learn nothing."""
    changes: dict[str, Any] = {"run.steps": 0, "learner": {"rule": "gradient"}}
    if study.task.forcing:
        steps = source.run.steps or 0
        left = source.learner.anneal.factor("forcing", steps, steps)
        changes["task.forcing"] = study.task.forcing * left
    return programmed(lacking(study, "backward").replace(changes))


def programmed(study: Study) -> Study:
    """The study of dies whose given weights arrive as they do under every way, at the same cost."""
    if study.run.program is not None:
        return study
    untrained = study.run.model_copy(update={"steps": 0})
    # An ideal write needs no verifying, but it still has its cost.
    program = untrained.program_on(study.chip, has_weights=True) or Program(rounds=1)
    return study.replace({"run.program": program})


def on_other_dies(study: Study) -> Study:
    """The same chip and task on dies of another seed, so that tuning sees none that is judged."""
    changes: dict[str, Any] = {"run.seed": study.run.seed + 1}
    if (teacher := study.source.teacher) and teacher.is_shared and teacher.weights is None:
        changes["task.teacher_weights"] = [
            np.array(each[0]) for each in Wafer(study, [0]).teacher()
        ]
    return study.replace(changes)
