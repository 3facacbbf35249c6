"""What variation do these Monte Carlo or bench samples show?"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from numpy.typing import ArrayLike

from vlsi_sim.devices import Variation
from vlsi_sim.errors import InputError, suggest
from vlsi_sim.findings import announce
from vlsi_sim.fitting.chip_file import Fit, checked, chip_of, findings_of
from vlsi_sim.fitting.pulses import resistance
from vlsi_sim.fitting.readings import Readings
from vlsi_sim.fitting.samples import variations
from vlsi_sim.fitting.samples.distribution import Distribution, Interval, Normality
from vlsi_sim.fitting.samples.doubts import guessed_target, sample_concerns
from vlsi_sim.fitting.samples.sources import read_samples
from vlsi_sim.fitting.samples.variations import Part, Request, Setting
from vlsi_sim.study.scales import is_ratio
from vlsi_sim.support.statistics import CONFIDENCE, Array
from vlsi_sim.tables import TableOptions
from vlsi_sim.tables.headings import printable


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SampleFit(Fit):
    """The statistics of the samples, in SI units, and the variation that they make."""

    readings: Readings
    distribution: Distribution
    into: str | None
    """The variation's path, or None if samples in this unit make none."""

    confidence = CONFIDENCE
    reporter = "fitting.samples"
    keys = (
        *("source", "column", "unit", "count", "failed", "empty", "confidence"),
        *("mean", "mean_interval", "std", "std_interval", "heavy_tailed_interval", "relative_std"),
        *("normality", "log_std", "log_normality", "into"),
    )

    @property
    def source(self) -> str:
        return self.readings.source

    @property
    def column(self) -> str:
        return self.readings.name

    @property
    def unit(self) -> str:
        return self.readings.unit

    @property
    def values(self) -> Array:
        return self.distribution.values

    @property
    def count(self) -> int:
        """The samples used, without the failed runs and the empty cells."""
        return len(self.values)

    @property
    def empty(self) -> int:
        return int(self.readings.empty.sum())

    @property
    def failed(self) -> int:
        return len(self.readings.values) - self.count - self.empty

    @property
    def mean(self) -> float:
        return self.distribution.mean

    @property
    def mean_interval(self) -> Interval:
        return self.distribution.mean_interval

    @property
    def std(self) -> float:
        """The sample standard deviation, with count − 1 degrees of freedom."""
        return self.distribution.std

    @property
    def std_interval(self) -> Interval:
        """Too narrow on heavy tails that pass for normal. `heavy_tailed_interval` is not."""
        return self.distribution.std_interval

    @property
    def heavy_tailed_interval(self) -> Interval:
        """The deviation's interval without the assumption that the samples are normal."""
        return self.distribution.heavy_tailed_interval

    @property
    def relative_std(self) -> float | None:
        """None unless the samples have one sign, as for the two below."""
        return self.std / abs(self.mean) if self.distribution.logarithms else None

    @property
    def log_std(self) -> float | None:
        return self.distribution.logarithms.std if self.distribution.logarithms else None

    @property
    def log_normality(self) -> Normality | None:
        return self.distribution.logarithms.normality if self.distribution.logarithms else None

    @property
    def normality(self) -> Normality:
        return self.distribution.normality

    @cached_property
    def variation(self) -> Variation | None:
        found: Any = chip_of(self.changes)
        for name in (self.into or "").split(".")[1:]:
            found = getattr(found, name)
        return found if self.into else None


def fit_samples(
    samples: str | os.PathLike[str] | ArrayLike,
    column: str | int | None = None,
    *,
    unit: str | None = None,
    corner: str | None = None,
    into: str | None = None,
    part: Part = "mismatch",
    nominal: float | str | None = None,
    lognormal: bool | None = None,
    full_scale: str | None = None,
    changes: Mapping[str, Any] | None = None,
    **table: Any,
) -> SampleFit:
    """Fit a variation to Monte Carlo or bench samples.

    Parameters
    ----------
    samples
        A file, or an array in which NaN is a failed run.
    column
        The file's column, by name or number.
    unit
        That of bare numbers, such as "mV".
    corner
        Only the rows of this corner.
    into
        The variation that they describe, such as "synapse.gain".
    part
        Whether their spread is from die to die, or from use to use.
    nominal
        The samples' ideal value.
    lognormal
        Whether to fit a log-normal spread.
    full_scale
        That of the block, such as "300mV", for samples with a unit.
    changes
        More settings for the chip file, by dotted path.
    **table
        The table reader's options, for a file that is ambiguous. They are those of `task.table`.

    Returns
    -------
    SampleFit
        The `mean` and `std` with their intervals. Its `save` writes a file for `chip.base`.

    Examples
    --------
    >>> gains = [0.98, 1.03, 1.01, 0.96, 1.02, 1.00, 0.99, 1.01]
    >>> fit = vs.fit_samples(gains, into="synapse.gain", nominal=1.0)
    >>> print(f"{fit.std:.3f}")
    0.023
    """
    options = TableOptions(**table)
    name = variations.known_name(into, options) if into else None
    if part not in get_args(Part):
        raise InputError(f"{options.spell('part', part)}: {suggest(part, get_args(Part))}")
    readings, warnings = read_samples(samples, column, corner, unit, options)
    distribution = Distribution(readings.values[readings.present])
    if (count := len(distribution.values)) < 2:
        total = len(readings.values)
        raise InputError(f"{readings.label}: has {count} usable of {total} samples, and needs 2")
    name = name or variations.likely_name(distribution, readings.unit)
    used = resistance.as_conductance(readings, options) if name == "synapse.gain" else readings
    modelled = Distribution(used.values[used.present]) if used.inverted else distribution
    ideal = None if nominal is None else used.level(nominal, "nominal", options)
    setting = Setting({}, [f"Samples in {readings.unit} make no variation."])
    fitted: dict[str, Any] = {}
    if name:
        request = Request(name, modelled, used.unit, part, ideal, lognormal, options)
        setting = request.setting()
        fitted = _settings(request, setting, full_scale, changes)
        setting.remarks[:0] = _origin(used, count)
    warnings += [*sample_concerns(readings, distribution, modelled, setting), *setting.warnings]
    if not into and not readings.unit:
        warnings.append(guessed_target(name, options))
    fit = SampleFit(
        readings=readings,
        distribution=distribution,
        into=name and f"chip.{name}",
        changes=fitted,
        remarks=tuple(setting.remarks),
        warnings=tuple(warnings),
    )
    announce(findings_of(fit))
    return fit


def _origin(readings: Readings, count: int) -> Iterator[str]:
    origin = " in ".join(filter(None, [readings.name, printable(Path(readings.source).name)]))
    yield f"Fitted to {count:,} samples{' of ' * bool(origin)}{origin}."
    if readings.inverted:
        yield resistance.REMARK
    elif readings.unit == "Ohm":
        yield "The gain is taken to rise with the resistance, as a load's does."


def _settings(
    request: Request, setting: Setting, full_scale: str | None, extra: Mapping[str, Any] | None
) -> dict[str, Any]:
    name = request.name
    fitted: dict[str, Any] = {f"chip.{name}.{part}": size for part, size in setting.table.items()}
    if full_scale is not None:
        if is_ratio(name):
            raise InputError(f"full_scale = {full_scale!r}: chip.{name} is a ratio, and needs none")
        fitted = {variations.scale_path(name): full_scale} | fitted
    # A drift stops at the rails, which only the study knows.
    rails = {"chip.synapse.range": 1.0} if name == "synapse.drift" else {}
    if rails and not rails.keys() <= (extra or {}).keys():
        setting.remarks.append("A drift needs the synapse's range, which is assumed.")
    fitted = checked(rails | fitted, extra)
    if request.unit and not is_ratio(name):
        setting.remarks += variations.scale_remarks(chip_of(fitted), name, request.unit)
    return fitted
