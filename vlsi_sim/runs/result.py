"""What every answer can do: print itself, plot itself and turn into JSON."""

import dataclasses
import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import BaseModel

from vlsi_sim.findings import Decision, Finding, Findings, decision_of, messages
from vlsi_sim.study import Study
from vlsi_sim.study.circuit import backward_pass
from vlsi_sim.study.physical import physical_form
from vlsi_sim.study.recording import record_of
from vlsi_sim.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT_VERSION = 3


class Presenter(NamedTuple):
    """What prints and plots a result."""

    text_of: Callable[["Result", bool], str]
    html_of: Callable[["Result"], str]
    figure_of: Callable[["Result", str | Path | None, Any], "Figure"]


class Result:
    """An answer. Each key of its JSON form is also an attribute."""

    keys: ClassVar[tuple[str, ...]]
    _presenter: ClassVar[Presenter]
    """Set by `vlsi_sim.reporting.dispatch`, since results cannot import what presents them."""
    reporter: ClassVar[str]
    """The module of `vlsi_sim.reporting` whose `describe` and `draw` present it."""

    version: str = __version__
    """The version of vlsi-sim."""

    @property
    def decision(self) -> Decision | None:
        """The verdict on `[spec]`: "pass", "fail" or "undecided". None if none is judged."""
        return None

    @property
    def meets_spec(self) -> bool | None:
        """Whether the decision is a pass. None if there is none."""
        return None if self.decision is None else self.decision == "pass"

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, with None for whatever is infinite or undefined."""
        return {key: plain(getattr(self, key)) for key in (*self.keys, *self._provenance())}

    def to_json(self) -> str:
        """`to_dict()` as JSON text, which is what `--json` prints."""
        return json.dumps(self.to_dict(), allow_nan=False)

    def describe(self, verbose: bool = False) -> str:
        """The text that `print` shows: the answer, the values that were chosen, and the next step.

        Parameters
        ----------
        verbose
            Add the rest, as `--verbose` does: every value of the study, and the longer tables.

        Returns
        -------
        str
            Whatever bears on the verdict is in both forms.

        Examples
        --------
        >>> "run.dies" in vs.predict(vs.load("examples/small.toml")).describe(verbose=True)
        True
        """
        return Result._presenter.text_of(self, verbose)

    def plot(self, path: str | Path | None = None, *, ax: Any = None) -> "Figure":
        """Draw the result: into a file if one is named, and otherwise as a pyplot figure.

        Parameters
        ----------
        path
            Where to save the figure. Its ending names the format.
        ax
            Matplotlib axes of your own, which get the first panel, or a list of them, which get
            one panel each.

        Returns
        -------
        Figure
            With `ax`, the figure that holds it.

        Examples
        --------
        >>> figure, (left, right) = pyplot.subplots(1, 2)  # doctest: +SKIP
        >>> vs.simulate(study).plot(ax=left)  # doctest: +SKIP
        """
        return Result._presenter.figure_of(self, path, ax)

    def _input_files(self) -> frozenset[Path]:
        """The files that it was computed from, which nothing that it saves may replace."""
        return frozenset()

    def _provenance(self) -> tuple[str, ...]:
        return ("version",)

    def __repr__(self) -> str:
        return self.describe()

    def _repr_html_(self) -> str:
        return Result._presenter.html_of(self)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StudyResult(Result):
    """An answer about a study, which it carries with every value that was used filled in."""

    study: Study
    """The study with every value that was used, so that it repeats the result."""
    noted: Findings = ()
    """What was found along the way, and warned of."""

    judges: ClassVar[bool] = False
    """Whether it has a verdict on `[spec]`, for which it gives `_grounds`."""

    @property
    def warnings(self) -> tuple[str, ...]:
        """The text of each warning."""
        return messages(self.noted)

    @cached_property
    def grounds(self) -> Findings:
        """The findings that the verdict rests on, and those that explain it."""
        if not (self.judges and self.study.is_specified):
            return ()
        doubts = (each for each in self.noted if each.bearing == "doubt")
        return tuple(dict.fromkeys((*self._grounds(), *doubts)))

    def _grounds(self) -> Iterable[Finding]:
        raise NotImplementedError

    @property
    def findings(self) -> Findings:
        """The grounds of the verdict and the warnings, each with its code, path and corner."""
        return tuple(dict.fromkeys((*self.grounds, *self.noted)))

    @property
    def decision(self) -> Decision | None:
        return decision_of(self.grounds) if self.judges and self.study.is_specified else None

    @property
    def seed(self) -> int:
        """The study's seed."""
        return self.study.run.seed

    @property
    def backward_pass(self) -> str | None:
        """How δ goes back: by "exact" arithmetic, through the chip's "array", or not at all."""
        return backward_pass(self.study.chip, self.study.learner, self.study.run)

    @property
    def physical(self) -> dict[str, str]:
        """σ and each variation's parts in volts or amperes, where the block has a full scale."""
        values = {"learner.sigma": self.study.learner.sigma}
        for placed in self.study.placements():
            if placed.is_ideal:  # A default is listed too, once it has been copied or pickled.
                continue
            values |= {
                f"{placed.path}.{part}": size for part, size in placed.variation.parts.items()
            }
        scalars = ((path, value) for path, value in values.items() if isinstance(value, float))
        forms = {path: physical_form(self.study, path, value) for path, value in scalars}
        return {path: form for path, form in forms.items() if form}

    def _input_files(self) -> frozenset[Path]:
        return self.study._input_files()

    def _provenance(self) -> tuple[str, ...]:
        verdict = ("decision", "meets_spec", "findings", "warnings")
        return (*verdict, "study", "backward_pass", "physical", "seed", "version")


def picked(source: object, *names: str) -> dict[str, Any]:
    """Some attributes, by name."""
    return {name: getattr(source, name) for name in names}


def provenance(study: Study, kind: str) -> dict[str, Any]:
    """What every result file carries. A seed may be too long for a netCDF integer."""
    seed = study.run.seed
    return {
        "kind": kind,
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "seed": seed if seed < 2**63 else str(seed),
        "study": json.dumps(plain(study)),
    }


def plain(value: Any) -> Any:
    """What strict JSON can hold."""
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, Finding):
        return picked(value, "code", "path", "corner", "message")
    if isinstance(value, BaseModel):
        return record_of(value, _dump) if isinstance(value, Study) else _dump(value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def _dump(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", fallback=_recorded)


def _recorded(value: Any) -> Any:
    """A field of a user's class may hold anything."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)
