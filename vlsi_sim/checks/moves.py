"""What keeps `run.conditions` or `spec.trained_at` from judging what the study asks."""

from collections.abc import Iterator, Mapping

from vlsi_sim.checks.idle import no_effect
from vlsi_sim.errors import brief, listed
from vlsi_sim.findings import CornerName, Finding, Findings, doubt, over_corners
from vlsi_sim.study import Study
from vlsi_sim.study.route import route_of
from vlsi_sim.study.sections.conditions import (
    CONDITIONS,
    EACH,
    TRAINED_AT,
    libraries,
    training_corner,
)
from vlsi_sim.verdicts.rules import on_a_moving_world


def move_concerns(study: Study, is_judged: bool) -> Iterator[Finding]:
    if is_judged and study.task.teacher_drift and study.source.teacher:
        yield from on_a_moving_world(study, "task.teacher_drift")
    if is_judged and study.task.plant and study.task.plant.has("act"):
        yield from on_a_moving_world(study)  # Only a run shows whether `observe` moves it.
    if (route := route_of(study)) is None:
        yield from _on_the_training_corner(study) if is_judged else ()
        return
    corners = study.others
    if len({tuple(libraries(each.chip)) for each in corners.values()}) > 1:
        yield _other_process(CONDITIONS)
    if not (is_judged and study.is_specified):
        return
    left_out = [each.name for each in study.sweep.places if each.name not in corners]
    if left_out:
        message = (
            f"{CONDITIONS} never reach {listed(left_out)}, and no corner is judged apart from "
            "them. Add each to the conditions, or remove it from the corners"
        )
        yield doubt("corners-left-out", "sweep.corners", message)
    if route.changes and (study.spec.weights == "frozen" or not study.run.trains):
        path, value = ("spec.weights", "'frozen'") if study.run.trains else ("run.steps", "0")
        message = (
            f"{path} = {value}: the dies must keep learning through {CONDITIONS}. To judge "
            f"frozen weights at other corners, give {TRAINED_AT} = {brief(route.names[0])} instead"
        )
        yield Finding("cannot-be-judged", path, message, bearing="obstacle")


def _on_the_training_corner(study: Study) -> Iterator[Finding]:
    stated, corners, origin = study.spec.trained_at, study.sweep.corners, study.origin
    if stated is None or stated == EACH:
        return
    if study.spec.weights == "learning":
        yield no_effect(TRAINED_AT, ", since spec.weights = 'learning' judges no frozen weights")
    elif origin is not None and libraries(origin.chip) != libraries(study.chip):
        yield _other_process(TRAINED_AT)
    elif origin is None and len(corners) == 1:
        names = [training_corner(stated, corners[0].name)]
        for name in (each for each in names if each != corners[0].name):
            message = f"{TRAINED_AT} = {brief(name)}: no such corner. Use the study that has it"
            yield Finding("cannot-be-judged", TRAINED_AT, message, bearing="obstacle")


def over_visits(found: Mapping[str, Findings]) -> Iterator[Finding]:
    """The findings at the corners of one run. A setting is idle only if it is so at all of them."""
    gathered = over_corners(dict[CornerName, Findings](found.items()))
    return (each for each in gathered if each.code != "no-effect" or not each.corner)


def _other_process(path: str) -> Finding:
    """A die that learns at a kind process could pass where it would never have learnt."""
    message = (
        f"{path} takes dies to the models of another library, but a die keeps its process. "
        "Move them only between corners that have one surface.library"
    )
    return doubt("other-process", path, message)
