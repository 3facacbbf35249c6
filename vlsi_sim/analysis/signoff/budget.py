"""Which imperfection costs most?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vlsi_sim.analysis.signoff.imperfections import (
    Imperfection,
    ideal,
    imperfections,
    with_terms_joined,
    without,
)
from vlsi_sim.analysis.signoff.remedies import SEARCH_DIES, Remedy, remedies_for, two_sided
from vlsi_sim.analysis.signoff.variants import ACTIVITY, Metric, Variant, Variants
from vlsi_sim.analysis.stability.measured_bound import held_to_bounds
from vlsi_sim.devices.effects import block_of
from vlsi_sim.errors import plural
from vlsi_sim.findings import Finding, Findings, announce
from vlsi_sim.runs.plan import Plan
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.runs.running import simulation_of
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.search.planning import planned
from vlsi_sim.study import Study
from vlsi_sim.study.sections.fields import field_at
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import CONFIDENCE, Array, mean_of

MOSTLY = 0.5
"""Where the rule's own share is above this, the budget tries what would lower it."""
RETUNING_DIES = 4
NOTICEABLE = 0.005
"""A smaller share is worth no remark, however well it is known."""
ROUNDING = 1e-12
"""A die's gain below this share of its total is floating-point rounding."""


@dataclass(frozen=True, kw_only=True)
class Share:
    """A part of the total, as an `amount` and as a `share`, with errors across paired dies."""

    amount: float
    amount_sem: float
    share: float
    share_sem: float


@dataclass(frozen=True, kw_only=True)
class Removal(Share):
    """What removing something gains. It is negative if that thing helps."""

    path: str
    rescued: int
    """How many fewer dies diverge without it."""
    settled: bool
    eta: float
    """The η of the run without it."""
    sigma: float | None
    """The σ of that run."""
    retuned: bool
    """Whether those were chosen anew."""


@dataclass(frozen=True, kw_only=True)
class ErrorSource(Removal):
    """What one imperfection costs at its `value`."""

    value: Any
    part_of: str | None
    """A listed source that includes this one, which is then not counted a second time."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Budget(StudyResult):
    """The share of the error that each imperfection causes.

    The total is the sum of the sources, the rule's own residual and the interactions.
    """

    metric: Metric
    """What is shared out: "error", "misclassified" or, for a plant, "added cost"."""
    sources: tuple[ErrorSource, ...]
    """What removing each imperfection gains, the largest first."""
    blocks: tuple[Removal, ...]
    """What each block of the chip costs, with all its imperfections removed together."""
    rule: Share
    """What is left with every imperfection removed, at the same η and σ."""
    interactions: Share
    """The rest. It is negative where the imperfections amplify each other."""
    remedies: tuple[Remedy, ...]
    """The changes that were tried for the advice."""
    kept: dict[str, str]
    """What is on but was not removed on its own, and why."""
    measured: Simulation
    """The study at its own η and σ, which is what the decision is about."""
    whole: Variant
    """What is shared out: that run, or with `retuned` the chip at its best η and σ."""
    retuned: bool
    """Whether η and σ were chosen anew for each removal."""

    judges = True
    reporter = "signoff.budget"
    keys = (
        *("metric", "total", "total_sem", "sources", "blocks", "rule", "interactions", "kept"),
        *("retuned", "remedies", "settled", "dies", "diverged", "eta", "steps"),
    )

    @property
    def total(self) -> float:
        """The mean of that over the dies."""
        return mean_of(_finite(self.whole.losses)).value

    @property
    def total_sem(self) -> float:
        return mean_of(_finite(self.whole.losses)).sem

    @property
    def settled(self) -> bool:
        return self.whole.settled and not self.diverged

    @property
    def dies(self) -> int:
        return self.measured.dies

    @property
    def diverged(self) -> int:
        return int(np.isnan(self.whole.losses).sum())

    @property
    def eta(self) -> float:
        return self.whole.eta

    @property
    def steps(self) -> int:
        return self.measured.steps

    def is_significant(self, part: Share) -> bool:
        """Whether it differs from 0, allowing for how many sources had the chance to seem to."""
        from scipy.special import stdtrit

        tail = (1 - CONFIDENCE) / 2 / max(len(self.sources), 1)
        errors = stdtrit(self.dies - self.diverged - 1, 1 - tail)
        # Dies that differ widely blur the amount, though each may lose most of its own error.
        is_most = part.share - errors * part.share_sem > MOSTLY
        is_clear = is_most or abs(part.amount) > errors * part.amount_sem
        return bool(is_clear and abs(part.share) > NOTICEABLE)

    @property
    def largest_gain(self) -> ErrorSource | None:
        """The source whose removal gains most, of those whose gain is significant."""
        gains = (each for each in self.sources if each.share > 0 and self.is_significant(each))
        return next(gains, None)

    def _grounds(self) -> Findings:
        return self.measured.grounds


def budget(
    study: Study,
    *,
    retune: bool = False,
    advise: bool = True,
    threads: int | None = None,
    progress: Progress = silent,
) -> Budget:
    """Remove each imperfection in turn, and each block, on the same dies, noise and steps.

    Parameters
    ----------
    study
        Any chip. With a `[spec]` that is an accuracy alone, misclassifications are shared out.
        Of a plant's cost, it is what the chip adds to that of an ideal one.
    retune
        Choose η and σ anew for the chip and for each removal, where they are otherwise held.
    advise
        Try the `remedies`, which can take longer than the shares themselves.
    threads
        How many to use; one for each core by default.
    progress
        Is called with each stage's name and the share that is done, as a `ProgressBar` is.

    Returns
    -------
    Budget
        The `sources` and `blocks`, each ranked by what its removal gains.

    Examples
    --------
    >>> study = vs.load("examples/small.toml")
    >>> vs.budget(study, advise=False).sources[0].path
    'chip.neuron.offset.mismatch'
    """
    if retune:
        study.run.require_training("retuning η and σ")
    resources = Resources(threads, progress)
    plan = planned(study, resources)
    result = budget_of(plan, resources, retune, advise)
    result = replace(result, noted=announce(result.noted, known=plan.findings))
    return held_to_bounds(result, resources, result.measured.count)


def budget_of(
    plan: Plan, resources: Resources, retune: bool = False, advise: bool = True
) -> Budget:
    """Share out the error of a resolved plan."""
    held, found = plan.study, imperfections(plan.study)
    removable = [each for each in with_terms_joined(found) if each.kept is None]
    less = [without(held, [each]) for each in removable]
    blocks, bare = _without_blocks(held, found), ideal(held)
    count = (1 + retune) * len({held.narrowed(), *less, *blocks.values(), bare})
    measured = simulation_of(plan, resources.stage(ACTIVITY, 0, count))
    variants = Variants(measured, count, resources, RETUNING_DIES * retune)

    def run(changed: Study) -> Variant:
        if retune:
            return variants.retuned(changed, RETUNING_DIES)
        if _loses_comparator(held, changed):
            return variants.retuned(changed, SEARCH_DIES)
        return variants.held(changed)

    whole = run(measured.study)
    pairs = [(each, run(changed)) for each, changed in zip(removable, less, strict=True)]
    sources = sorted((_source(each, own, whole) for each, own in pairs), key=_rank)
    by_block = sorted((_removal(path, run(blocks[path]), whole) for path in blocks), key=_rank)
    explained = sum(whole.losses - own.losses for each, own in pairs if each.part_of is None)
    rule, remedies = _share(run(bare).losses, whole.losses), list[Remedy]()
    # Users' code is too slow to search with unasked.
    if advise and held.run.trains and math.isfinite(whole.loss) and not held.users_code:
        remedies += two_sided(held, whole, variants) if sources else ()
        # A two-sided baseline is retuned, so it must not get the credit for retuning alone.
        if sources and not retune and (rule.share > MOSTLY or remedies):
            remedies[:0] = remedies_for(held, blocks if rule.share > MOSTLY else {}, variants)
    resources.progress(ACTIVITY, 1.0)
    return Budget(
        study=held,
        noted=tuple(_notes(measured, whole, sources, run(bare))),
        metric=variants.metric,
        sources=tuple(sources),
        blocks=tuple(by_block),
        rule=rule,
        interactions=_share(whole.losses - run(bare).losses - explained, whole.losses),
        remedies=tuple(remedies),
        kept={each.path: each.kept for each in found if each.kept is not None},
        measured=measured,
        whole=whole,
        retuned=retune,
    )


def _loses_comparator(study: Study, changed: Study) -> bool:
    """With one, η is the size of a step. Without, it multiplies ΔE, so its value means nothing."""
    return study.chip.readout.bits == 1 and changed.chip.readout.bits != 1


def _without_blocks(study: Study, found: list[Imperfection]) -> dict[str, Study]:
    """The study with each block made ideal, in all layers, by a path such as "chip.readout"."""
    members: dict[str, list[Imperfection]] = {}
    for each in found:
        if (
            each.path.startswith("chip.")
            and each.part_of is None
            and (field := field_at(each.path))
        ):
            members.setdefault(f"chip.{block_of(field.name)}", []).append(each)
    return {
        path: without(study, own)
        for path, own in members.items()
        if any(each.kept is None for each in own)
    }


def _removal(path: str, run: Variant, whole: Variant) -> Removal:
    return Removal(
        **vars(_share(whole.losses - run.losses, whole.losses)),
        path=path,
        rescued=int(np.isnan(whole.losses).sum() - np.isnan(run.losses).sum()),
        settled=run.settled,
        eta=run.eta,
        sigma=run.sigma,
        retuned=run.retuned,
    )


def _source(imperfection: Imperfection, run: Variant, whole: Variant) -> ErrorSource:
    removal = _removal(imperfection.path, run, whole)
    return ErrorSource(**vars(removal), value=imperfection.value, part_of=imperfection.part_of)


def _share(parts: Array, whole: Array) -> Share:
    """Over the dies that survived in every run concerned."""
    paired = np.isfinite(parts) & np.isfinite(whole)
    parts = np.where(np.abs(parts) < ROUNDING * whole, 0.0, parts)
    amount, total = mean_of(parts[paired]), mean_of(whole[paired]).value
    share = share_sem = math.nan
    if total > 0:
        share = amount.value / total
        share_sem = mean_of(parts[paired] - share * whole[paired]).sem / total
    return Share(amount=amount.value, amount_sem=amount.sem, share=share, share_sem=share_sem)


def is_decisive(source: Removal) -> bool:
    """Whether it decides the fate of more dies than chance would, or of all that there are."""
    return abs(source.rescued) > 4 or (source.rescued != 0 and math.isnan(source.amount))


def _rank(source: Removal) -> tuple[int, float]:
    """A die that no longer diverges is worth more than any fall in the survivors' error."""
    gain = -math.inf if math.isnan(source.amount) else source.amount
    return -source.rescued if is_decisive(source) else 0, -gain


def _finite(values: Array) -> Array:
    return values[np.isfinite(values)]


def _notes(
    measured: Simulation, whole: Variant, sources: list[ErrorSource], bare: Variant
) -> Iterator[Finding]:
    """Findings that bear on the shares alone. The verdict is that of the study's own run."""
    if diverged := int(np.isnan(whole.losses).sum()):
        yield Finding(
            "shares-of-survivors",
            "learner.eta",
            f"{diverged:,} of {measured.dies:,} dies diverged. Sources are ranked first "
            "by the dies that their removal saves, and shares are of the survivors' error",
        )
    if lost := int(np.isnan(bare.losses).sum()):
        yield Finding(
            "rule-diverges",
            "learner.eta",
            f"{lost:,} of {measured.dies:,} dies diverge with every imperfection removed. Lower "
            "learner.eta to see the rule's own residual",
        )
    moving = [f"without {e.path}" for e in sources if _is_moving(e) and e.rescued >= 0]
    moving += ["on the ideal chip"] * (_is_moving(bare) and not lost)
    if _is_moving(whole) or moving:
        where = (
            f"after {plural(measured.steps, 'step')}" if _is_moving(whole) else ", ".join(moving)
        )
        yield Finding(
            "shares-not-settled",
            "run.steps",
            f"the run has not settled {where}, so the shares include what only slows learning. "
            "Raise run.steps",
        )
    if measured.dies < 2:
        yield Finding("one-die", "run.dies", "one die gives no error bars. Raise run.dies")


def _is_moving(run: Variant | Removal) -> bool:
    return not (run.settled or run.retuned)
