"""What variation do these Monte Carlo or bench samples show?"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from vlsi_sim.devices import Variation
from vlsi_sim.errors import InputError
from vlsi_sim.fitting.chip_file import Fit, checked, chip_of
from vlsi_sim.fitting.intervals import Spread
from vlsi_sim.fitting.readings import AS_CONDUCTANCE, PLAIN, Readings, as_conductance
from vlsi_sim.fitting.samples import variations
from vlsi_sim.fitting.samples.by_die import ByDie, distribution_of
from vlsi_sim.fitting.samples.distribution import Distribution, Interval, Normality
from vlsi_sim.fitting.samples.sources import read_samples, refuse_losses, without_limited
from vlsi_sim.fitting.samples.variations import FittedVariation, Part, VariationRequest
from vlsi_sim.runs.result import picked
from vlsi_sim.study.scales import is_ratio
from vlsi_sim.support.outputs import remembering_inputs
from vlsi_sim.support.statistics import CONFIDENCE, Array
from vlsi_sim.tables import TableOptions

_PARTED = ("local_std", "local_interval", "global_std", "global_interval")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SampleFit(Fit):
    """The statistics of the samples, in SI units, and the variation that they make."""

    source: str
    """The file, and the `column` that was read."""
    column: str
    unit: str
    values: Array
    count: int
    """The samples, without the `failed` runs and the `empty` cells."""
    failed: int
    empty: int
    mean: float
    """Their mean, within `mean_interval`."""
    mean_interval: Interval
    std: float
    """Their standard deviation, with count − 1 degrees of freedom, within `std_interval`."""
    std_interval: Interval
    heavy_tailed_interval: Interval
    """A wider one, which also holds on heavy tails that pass for normal."""
    relative_std: float | None
    """The deviation over the mean. None unless the samples have one sign."""
    normality: Normality
    """Whether they could be normal."""
    log_std: float | None
    """The deviation of their logarithms."""
    log_normality: Normality | None
    """Whether their logarithms could be normal."""
    into: str | None
    """The variation's path, or None if it was not given and the unit does not show it."""
    dies: int | None = None
    """How many the file tells apart, or None."""
    local_std: float | None = None
    """The spread within a die, within `local_interval`. None without `dies`."""
    local_interval: Interval | None = None
    global_std: float | None = None
    """The spread between dies, within `global_interval`."""
    global_interval: Interval | None = None

    confidence = CONFIDENCE
    reporter = "fitting.samples"
    keys = (
        *("source", "column", "unit", "count", "failed", "empty", "confidence"),
        *("mean", "mean_interval", "std", "std_interval", "heavy_tailed_interval", "relative_std"),
        *("normality", "log_std", "log_normality", "into", "dies", *_PARTED),
    )

    @cached_property
    def variation(self) -> Variation | None:
        found: Any = chip_of(self.fitted)
        for name in (self.into or "").split(".")[1:]:
            found = getattr(found, name)
        return found if self.into else None


@remembering_inputs
def fit_samples(
    samples: str | os.PathLike[str] | ArrayLike,
    column: str | int | None = None,
    *,
    unit: str | None = None,
    corner: str | None = None,
    die: str | int | None = None,
    into: str | None = None,
    part: Part = "mismatch",
    nominal: float | str | None = None,
    lognormal: bool | None = None,
    spread: Spread = "upper",
    drop_missing: bool = False,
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
        That of bare numbers, such as "mV", or "1" for normalised ones.
    corner
        Only the rows of this corner.
    die
        The column that tells the dies apart, if it is not called "die" or "chip".
    into
        The variation that they describe, such as "synapse.gain".
    part
        Whether their spread is from die to die, or from use to use.
    nominal
        The samples' ideal value.
    lognormal
        Whether to fit a log-normal spread.
    spread
        Write the "upper" end of the spread's interval, or its "estimate".
    drop_missing
        Fit the rest even if more than 1% of the runs failed, are missing or hit a limit.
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
    options.check_choice("part", part, Part)
    options.check_choice("spread", spread, Spread)
    readings = without_limited(read_samples(samples, column, corner, die, unit, part, options))
    if (count := int(readings.present.sum())) < 2:
        total = len(readings.values)
        raise InputError(f"{readings.label}: has {count} usable of {total} samples, and needs 2")
    if not drop_missing:
        refuse_losses(readings, options)
    warnings = [*_losses(readings)]
    kept = readings.rows(readings.present)
    if period := Distribution(kept.values).period:
        warnings.append(
            f"the same {period:,} values repeat {count / period:.3g} times, so only {period:,} "
            "samples are counted. Give each batch its own seed"
        )
        kept, count = kept.rows(slice(period)), period
    distribution = distribution_of(kept.values, kept.dies)
    name = name or variations.likely_name(distribution, readings.unit)
    variation = FittedVariation({}, [_no_variation(readings, options)])
    fitted: dict[str, Any] = {}
    if name:
        _check_can_become(name, kept, unit, options)
        used = as_conductance(kept, options) if name == "synapse.gain" else kept
        ideal = None if nominal is None else used.level(nominal, "nominal", options)
        modelled = distribution_of(used.values, used.dies) if used.inverted else distribution
        request = VariationRequest(
            name, modelled, used.unit, part, ideal, lognormal, spread, options
        )
        variation = request.variation()
        fitted = _settings(request, variation, full_scale, changes)
        variation.remarks[:0] = _origin(used, count)
    elif nominal is not None or full_scale is not None or changes:
        raise InputError(f"{readings.label}: {variation.remarks[0]}")
    warnings += [*_sample_concerns(kept, distribution), *variation.warnings]
    logarithms, parted = distribution.logarithms, dict[str, Any]()
    if isinstance(distribution, ByDie):
        parted = picked(distribution, *_PARTED) | {"dies": len(distribution.means.values)}
    elif kept.dies is not None and name and len(set(kept.dies)) > 1:
        warnings.append(
            "the dies have too few samples each to part a local from a global spread, so all of "
            "it is taken as local"
        )
    fit = SampleFit(
        source=readings.source,
        column=readings.name,
        unit=readings.unit,
        values=distribution.values,
        count=count,
        failed=int(readings.failed.sum()),
        empty=int(readings.empty.sum()),
        mean=distribution.mean,
        mean_interval=distribution.mean_interval,
        std=distribution.std,
        std_interval=distribution.std_interval,
        heavy_tailed_interval=distribution.heavy_tailed_interval,
        relative_std=distribution.std / abs(distribution.mean) if logarithms else None,
        normality=distribution.normality,
        log_std=logarithms.std if logarithms else None,
        log_normality=logarithms.normality if logarithms else None,
        into=name and f"chip.{name}",
        fitted=fitted,
        remarks=tuple(variation.remarks),
        warnings=tuple(warnings),
        **parted,
    )
    fit._announce()
    return fit


def _origin(readings: Readings, count: int) -> Iterator[str]:
    origin = " in ".join(filter(None, [readings.name, Path(readings.source).name]))
    yield f"Fitted to {count:,} samples{' of ' * bool(origin)}{origin}."
    if readings.inverted:
        yield AS_CONDUCTANCE
    elif readings.unit == "Ohm":
        yield "The gain is taken to rise with the resistance, as a load's does."


def _settings(
    request: VariationRequest,
    variation: FittedVariation,
    full_scale: str | None,
    extra: Mapping[str, Any] | None,
) -> dict[str, Any]:
    name = request.name
    fitted: dict[str, Any] = {f"chip.{name}.{part}": size for part, size in variation.table.items()}
    if full_scale is not None:
        if is_ratio(name):
            raise InputError(f"full_scale = {full_scale!r}: chip.{name} is a ratio, and needs none")
        fitted = {variations.scale_path(name): full_scale} | fitted
    # A drift stops at the rails, which only the study knows.
    rails = {"chip.synapse.range": 1.0} if name == "synapse.drift" else {}
    if rails and not rails.keys() <= (extra or {}).keys():
        variation.remarks.append("A drift needs the synapse's range, which is assumed.")
    fitted = checked(rails | fitted, extra)
    if request.unit and not is_ratio(name):
        variation.remarks += variations.scale_remarks(chip_of(fitted), name, request.unit)
    return fitted


def _no_variation(readings: Readings, options: TableOptions) -> str:
    if readings.unit:
        return f"Samples in {readings.unit} make no variation."
    return (
        "Bare numbers do not show which variation they are. Give their unit, as in "
        f"{options.spell('unit', 'V')}, or the variation, as in "
        f"{options.spell('into', 'synapse.gain')}."
    )


def _check_can_become(
    name: str, samples: Readings, unit: str | None, options: TableOptions
) -> None:
    """Refuse samples that would give a variation too small a spread."""
    if (samples.values == samples.values[0]).all():
        raise InputError(
            f"{samples.label}: all samples are equal, so they show no spread. Check that mismatch "
            "is on, and that each run has its own seed"
        )
    if not is_ratio(name) and not (samples.unit or samples.prefixed or unit):
        raise InputError(
            f"{samples.label}: has no unit, which chip.{name} needs. Set "
            f"{options.spell('unit', 'V')} for volts, or {options.spell('unit', PLAIN)} for shares "
            "of the full scale"
        )


def _losses(readings: Readings) -> Iterator[str]:
    total = len(readings.values)
    for lost, what in ((readings.failed, "runs failed"), (readings.empty, "cells are empty")):
        if lost.any():
            yield f"{lost.sum():,} of {total:,} {what} ({readings.places(lost)}) and are left out"


def _sample_concerns(readings: Readings, samples: Distribution) -> Iterator[str]:
    if not isinstance(samples, ByDie) and (far := samples.outliers).any():
        rest = Distribution(samples.values[~far]).std
        yield (
            f"far-out values at {readings.places(far)} are included. "
            f"Without them the standard deviation is {rest:.4g}, not {samples.std:.4g}"
        )
    if samples.independent < len(samples.values):
        yield (
            f"each sample is correlated with the next ({samples.serial_correlation:+.2f}), so the "
            f"spread's interval is that of {samples.independent:,} independent ones"
        )
