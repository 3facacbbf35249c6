"""A study: its tables, the same design at each of its corners, and its file form."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from pydantic import PrivateAttr, ValidationError, ValidationInfo, model_validator

from vlsi_sim.devices.schema.component import ABSENT, Component, as_table, files_behind
from vlsi_sim.devices.schema.frozen_table import FrozenTable
from vlsi_sim.devices.schema.refusal import explain
from vlsi_sim.errors import InputError, brief, suggest
from vlsi_sim.findings import Finding, announce
from vlsi_sim.study.differences import differences
from vlsi_sim.study.editing import (
    UNSET,
    as_toml,
    document,
    relative_to,
    with_bare_means,
    with_changes,
)
from vlsi_sim.study.inputs import files_named, files_of_base
from vlsi_sim.study.layer_changes import changed
from vlsi_sim.study.overrides import overridden_among, reaches_no_layer
from vlsi_sim.study.recorded import as_a_design
from vlsi_sim.study.sections.conditions import (
    CONDITIONS,
    TRAINED_AT,
    check_names,
    libraries,
    other_design,
    other_rule,
    steps_of,
    training_corner,
    why_no_move,
)
from vlsi_sim.study.sections.sweep_table import NO_CHANGES, OF_CORNERS, TABLES, Changes
from vlsi_sim.study.tables import StudyTables
from vlsi_sim.support.outputs import inputs_so_far, remembering_inputs, write_output
from vlsi_sim.support.reading import is_json, read_document

_OF_A_DESIGN = ("learner", "chip.inputs", "chip.hidden", "chip.outputs", "chip.base")
NO_OTHERS = FrozenTable({})

Built = Callable[[str], "Study"]
"""Gives the study at a corner."""


class Study(StudyTables):
    """Everything that fixes a result. Studies compare, hash and round-trip through files."""

    # What its corners give, built once.
    _others: "Mapping[str, Study]" = PrivateAttr(NO_OTHERS)
    # The file that `load` read it from.
    _file: Path | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _check_corners(self, info: ValidationInfo) -> Self:
        if self.sweep.places or self.run.conditions or self.spec.trained_at:
            check_names(self.run.conditions, self.spec.trained_at, dict(self.sweep.places))
            self.__dict__["sweep"] = self.sweep.under(bool(self.run.conditions))
        if self.run.conditions or self.sweep.from_here:
            known = (info.context or {}).get("known", {})
            built = cache(lambda name: self._changed_by(name, known.get(name, {})))
            (self._visit_corners if self.run.conditions else self._find_origin)(built)
        return self

    @property
    def error_limit(self) -> float | None:
        """The most error E that `spec.error` and `spec.rms` allow between them."""
        if self.run.conditions and self.spec.rms is not None:  # A corner may have other volts.
            return min(each.error_limit or 0.0 for each in self.others.values())
        spec = self.spec
        by_rms = None if spec.rms is None else self.counted_outputs * spec.rms**2 / 2
        return min((each for each in (spec.error, by_rms) if each is not None), default=None)

    def at_corner(self, name: str) -> Self:
        """The study with one corner's changes made, which is run at no other.

        Parameters
        ----------
        name
            A corner of `[sweep.corners]`.

        Returns
        -------
        Study
            It keeps the way to the other corners, also when it is saved. So an η that is left out
            is still chosen for all of them, and frozen weights are trained where they were.

        Examples
        --------
        >>> hot = vs.simulate(study.at_corner("hot"))  # doctest: +SKIP
        """
        own = self._at_corners([name])[name]
        announce(self._idle_corners([name, *own.others]))
        return own

    def _idle_corners(self, names: Iterable[str]) -> Iterator[Finding]:
        """The changes on the way to these corners that every layer overrides."""

        def idle(changes: Mapping[str, Any]) -> Iterator[str]:
            return overridden_among(changes, self.chip, lambda e: self.alone().replace(e).chip)

        for name in names:
            for path in idle(changes := dict(self.sweep.named)[name]):
                if not self.sweep.from_here:
                    yield reaches_no_layer(path, self.is_specified, name)
                elif any(idle({path: changes[path]})):  # Either corner may have set it.
                    yield reaches_no_layer(path, self.is_specified)

    def _at_corners(self, names: Iterable[str]) -> dict[str, Self]:
        built, named = cache(self._changed_by), dict(self.sweep.named)
        found = {name: built(name) for name in names}
        if len(named) < 2:
            return found
        tables = {name: self._tables_at(name) for name in named}
        return {name: own._among(name, tables, built, named) for name, own in found.items()}

    def _at_each_corner(self) -> dict[str, Self]:
        if self.sweep.from_here:
            return {name: self for name, _ in self.sweep.corners}
        return self._at_corners(name for name, _ in self.sweep.corners)

    def _tables_at(self, name: str, known: Mapping[str, Component] = NO_OTHERS) -> dict[str, Any]:
        """The tables with a corner's changes, not yet checked, but for those that are `known`."""
        changes = {k: v for k, v in dict(self.sweep.named)[name].items() if _table(k) not in known}
        if self.run.conditions:
            changes[CONDITIONS] = ()
        # The way from one corner to another already says what becomes of the last layer.
        tables = with_changes(self, changes) if self.sweep.from_here else changed(self, changes, {})
        return {**(as_table(tables) or {}), **known, "sweep": self.sweep.with_corners({name: {}})}

    @remembering_inputs
    def _changed_by(self, name: str, known: Mapping[str, Component] = NO_OTHERS) -> Self:
        """The study with a corner's changes, which knows of no other."""
        corners = dict(self.sweep.named)
        if not isinstance(name, str) or name not in corners:
            hint = suggest(name, corners) if corners else "The study has no [sweep.corners]"
            raise InputError(f"corner {brief(name)}: no such corner. {hint}")
        try:
            return self._checked(self._tables_at(name, known))
        except InputError as error:
            raise InputError(f"corner {brief(name)}: {error}") from None

    def _among(
        self, name: str, tables: Mapping[str, Any], built: Built, fixed: Changes = NO_CHANGES
    ) -> Self:
        """This study as corner `name`, with the way to the tables at each corner.

        A later change will not reach another corner at a path that either of the two has `fixed`.
        """
        from_here: dict[str, Any] = {other: {} for other in tables}
        for other in tables.keys() - {name}:
            paths = {*fixed.get(name, ()), *fixed.get(other, ())}
            from_here[other] = differences(self, tables[other], fixed=paths)
        own = self.model_copy(update={"sweep": self.sweep.with_corners({name: {}}, from_here)})
        own._find_origin(built)
        return own

    def _find_origin(self, built: Built) -> None:
        name = self._origin_of(self.sweep.places[0].name, dict(self.sweep.from_here), built)
        self._kept["_others"] = NO_OTHERS if name is None else {name: built(name)}
        if self.learns_elsewhere:
            self._take_rule_of_origin()

    def _origin_of(self, name: str, corners: Iterable[str], built: Built) -> str | None:
        """The other corner, if any, where the frozen weights of this one are trained."""
        spec, origin = self.spec, name
        if spec.weights == "learning":
            return None
        if spec.trained_at is not None:
            origin = training_corner(spec.trained_at, name)
            if origin != name and (path := other_design(built(origin), self)):
                raise InputError(f"{TRAINED_AT}: {why_no_move(origin, name, path)}")
        elif spec.limits_dies:
            origin = next(each for each in corners if each == name or self._may_be(built(each)))
            if origin != name and not built(origin)._sets_its_weights:
                return None
        return origin if origin != name else None

    def _take_rule_of_origin(self) -> None:
        """Dies that learn elsewhere do so by the rule of that corner, and for its steps."""
        (origin,) = self.others.values()
        if (origin.learner, origin.run.steps) == (self.learner, self.run.steps):
            return
        run = self.run.model_copy(update={"steps": origin.run.steps})
        new = self.alone()._with_tables({"learner": origin.learner, "run": run}, False)
        back, own = differences(new, self), self.sweep.places[0].name
        others = {name: {**back, **each} for name, each in self.sweep.from_here if name != own}
        self.__dict__.update(vars(new), sweep=self.sweep.changed_at(others))
        self.model_fields_set.add("run")

    @property
    def _sets_its_weights(self) -> bool:
        """Whether its own circuits give them, so that they depend on the corner."""
        return self.run.trains or self.run.program_on(self.chip) is not None

    def _may_be(self, other: "Study") -> bool:
        """Whether one die can be at both corners, as far as their designs and benches say."""
        is_one_process = libraries(self.chip) == libraries(other.chip)
        return is_one_process and not other_design(self, other, minds_bits=False)

    def visit(self, name: str) -> "Study":
        """The study at a corner, for dies that come from elsewhere and stay there."""
        own = self.others.get(name) or self._changed_by(name)
        if own.learner.eta is None and self.learner.eta is not None:
            return own.replace({"learner.eta": self.learner.eta})
        return own

    @property
    def others(self) -> "Mapping[str, Study]":
        """The study at the corners of `run.conditions`, or where frozen weights are trained."""
        return self._kept["_others"]  # type: ignore[no-any-return]

    @property
    def origin(self) -> "Study | None":
        """The study at another corner where the frozen weights of this one are trained."""
        return None if self.run.conditions else next(iter(self.others.values()), None)

    @property
    def learns_elsewhere(self) -> bool:
        """Whether its dies train at the `origin` alone, and are only judged here."""
        return self.spec.trained_at is not None and self.origin is not None

    @property
    def learning_at(self) -> "list[Study]":
        """The study at each corner where the dies of its own run learn."""
        is_elsewhere = self.run.conditions or self.learns_elsewhere
        return list(self.others.values()) if is_elsewhere else [self]

    def trained_elsewhere(self) -> Self:
        """The study as it would be if `spec.trained_at` named its `origin`."""
        spec = self.spec.model_copy(update={"trained_at": next(iter(self.others))})
        own = self.model_copy(update={"spec": spec.resolved({"weights": "frozen"})})
        own._take_rule_of_origin()
        return own

    @property
    def corner_tables(self) -> tuple[str, ...]:
        """The tables in which its corners may differ. One run has one `[run]` and one `[spec]`."""
        return ("chip", "learner", "task") if self.run.conditions else TABLES

    def alone(self) -> Self:
        """The same tables, for dies that stay there and know of no other corner."""
        sweep = self.sweep.with_corners({each.name: {} for each in self.sweep.places[:1]})
        new = self.model_copy(update={"sweep": sweep})
        if self.run.conditions:
            new.__dict__["run"] = self.run.model_copy(update={"conditions": ()})
        new._kept["_others"] = NO_OTHERS
        return new

    def narrowed(self) -> Self:
        """A study at one corner, less the way to any corner where its dies never are."""
        if not self.sweep.from_here:
            return self
        own = dict(self.sweep.places)
        way = {k: v for k, v in self.sweep.from_here if k in self.others or k in own}
        return self.model_copy(update={"sweep": self.sweep.with_corners(own, way)})

    def everywhere(self, change: "Callable[[Study], Study]") -> "Study":
        """The study with a change made to it and to each of its `others`, as its corners say."""
        if not self.others:
            return change(self)
        old = self.alone()
        new, others = change(old), {name: change(each) for name, each in self.others.items()}
        corners = {}
        for name, after in others.items():
            pairs, own = ((old, new), (self.others[name], after)), dict(self.sweep.named)[name]
            tables = [
                table
                for table in self.corner_tables
                if any(getattr(a, table) is not getattr(b, table) for a, b in pairs)
            ]
            # A corner stays as it was written, unless that would no longer lead there.
            way = differences(new, after, tables, own)
            if way != differences(old, self.others[name], tables, own):
                corners[name] = {k: v for k, v in own.items() if _table(k) not in tables} | way
        new = new.model_copy(update={"sweep": self.sweep.changed_at(corners)})
        if self.run.conditions:
            new.__dict__["run"] = new.run.model_copy(update={"conditions": self.run.conditions})
        new._kept["_others"] = others
        return new

    def condition_steps(self) -> list[int]:
        """The step of each entry of `run.conditions`."""
        studies = [self.others[name] for _, name in self.run.conditions]
        times = [each.learner.step_time(each.chip.cost, each.uses) for each in studies]
        return steps_of(self.run.conditions, times)

    def _visit_corners(self, built: Built) -> None:
        """Build the corners of `run.conditions`, and refuse those that no die can go through."""
        names = dict.fromkeys(name for _, name in self.run.conditions)
        self._kept["_others"] = others = {name: built(name) for name in names}
        for one, other in pairwise(others):
            if path := other_design(others[one], others[other]):
                raise InputError(f"{CONDITIONS}: {why_no_move(one, other, path)}")
        name, first = next(iter(others.items()))
        if path := other_design(self, first) or other_rule(self.learner, first.learner):
            problem = f"corner {brief(name)} changes {path}, which holds for the whole run"
            raise InputError(f"{CONDITIONS}: {problem}. Set it in the study itself")
        self.condition_steps()

    def with_other_corners(self) -> "list[Study]":
        """This study, and if it is at one corner, the same design at each of the others."""
        own = dict(self.sweep.places)
        names = [name for name, _ in self.sweep.from_here if name not in own]
        return [self, *self._at_corners(names).values()] if names and self.is_one_chip else [self]

    @property
    def is_one_chip(self) -> bool:
        """Whether its corners are one chip's, and not designs that a sweep compares."""
        paths = [path for corner in self.sweep.named for path in corner.changes]
        is_specified = self.spec.has_limits or "spec" in map(_table, paths)
        return is_specified or not any(path.startswith(_OF_A_DESIGN) for path in paths)

    @remembering_inputs
    def replace(self, changes: Mapping[str, Any]) -> Self:
        """A copy with new values at dotted paths, such as "learner.sigma", checked again."""
        new = self._checked(changed(self, _keeping_the_corner(self, changes), {}), changes)
        new._kept["_files_read"] |= files_behind(changes)
        return new

    def _checked(self, tables: Any, paths: Iterable[str] = ("sweep",)) -> Self:
        """A study from its own tables, changed at these paths.

        Its `others` keep the tables that no change has reached, so a worker needs no file for them.
        """
        context = None
        if self.others and "sweep" not in (reached := set(map(_table, paths))):
            same = [name for name in TABLES if name not in reached]
            known = {k: {name: getattr(v, name) for name in same} for k, v in self.others.items()}
            context = {"known": known}
        try:
            new = self.model_validate(tables, context=context)
        except ValidationError as error:
            raise InputError(explain(error)) from None
        new._kept.update(_file=self._kept["_file"], _files_read=self._files_read | inputs_so_far())
        return new

    def _with_tables(self, tables: Mapping[str, Component], are_known_to_fit: bool) -> Self:
        """A copy with whole tables from other studies, which need no check of their own."""
        new = self.model_copy(update=tables)
        if are_known_to_fit and not (new.run.conditions or self.others or new.sweep.from_here):
            new._resolve()
            return new
        new._kept["_others"] = NO_OTHERS
        return self._checked(new, tables)

    def save(self, path: str | Path) -> None:
        """Write the study as it was given, as JSON for a .json path and as TOML otherwise."""
        path = Path(path)
        tables = with_bare_means(document(self, relative_to(path.resolve().parent)))
        text = json.dumps(tables, indent=2) if is_json(path) else as_toml(tables)
        write_output(path, text, inputs=self._input_files() - {self._file})

    def _input_files(self) -> frozenset[Path]:
        """The files that it was read from or names, which no output may replace."""
        return self._files_read.union(files_named(self), files_of_base(self.chip))


def _table(path: str) -> str:
    return path.partition(".")[0]


def _keeping_the_corner(tables: Any, changes: Mapping[str, Any]) -> Mapping[str, Any]:
    """A study at one corner stays there under a new `[sweep]`, unless it is given other corners."""
    if "sweep" not in changes and "sweep.corners" not in changes:
        return changes
    old = as_table((as_table(tables) or {}).get("sweep")) or {}
    if "from_here" not in old:
        return changes
    if "sweep.corners" in changes:
        return {"sweep.from_here": UNSET, **changes}
    given = changes["sweep"]
    new = {} if given in (None, UNSET, ABSENT) else as_table(given)
    if new is None or "corners" in new:
        return changes
    return {**changes, "sweep": {k: v for k, v in old.items() if k in OF_CORNERS} | new}


@remembering_inputs
def load(path: str | Path, changes: Mapping[str, Any] | None = None) -> Study:
    """Read a study from a file.

    Parameters
    ----------
    path
        A TOML or JSON file.
    changes
        New values by dotted path, which are set before anything is checked.

    Returns
    -------
    Study
        Checked as a whole. A fault raises an `InputError` that names the field.

    Examples
    --------
    >>> vs.load("examples/small.toml", {"learner.sigma": 0.05}).learner.sigma
    0.05
    """
    path = Path(path)
    context = {"folder": path.parent}
    tables = as_a_design(read_document(path))
    tables = changed(tables, _keeping_the_corner(tables, changes or {}), context)
    try:
        study = Study.model_validate(tables, context=context)
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
    study._file, study._files_read = path.absolute(), inputs_so_far()
    return study
