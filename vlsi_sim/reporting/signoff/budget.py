"""Presents an error budget."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from vlsi_sim.analysis.signoff.budget import (
    MOSTLY,
    Budget,
    ErrorSource,
    Removal,
    Share,
    is_decisive,
)
from vlsi_sim.analysis.signoff.remedies import Remedy
from vlsi_sim.analysis.signoff.variants import Variant
from vlsi_sim.devices.effects import gain_of_mean
from vlsi_sim.reporting.common.diagnostics import programming_rows
from vlsi_sim.reporting.common.layout import (
    Row,
    detail,
    number,
    page,
    paragraph,
    percent,
    section,
    with_error,
)
from vlsi_sim.reporting.common.settings import both_forms, headline, settings
from vlsi_sim.reporting.common.style import BLACK, BLUE, GREY, ORANGE, SIZE, show_message
from vlsi_sim.reporting.common.verdict import spec_line
from vlsi_sim.reporting.common.volts import in_volts
from vlsi_sim.study.sections.fields import field_at

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INTERACTIONS = "interactions"
PALE_BLUE = f"{BLUE}66"
CLEAR = 2.0
"""Standard errors of the total by which a remedy must lower it to lead the summary."""
WORTH_TUNING, WORTH_CHANGING = 0.8, 0.5
"""The share of the error that new η and σ, or a change of the design, may leave to be advised."""
WIDEST = 150
"""The longest bar in per cent, so that a removal that wrecks the chip leaves the rest visible."""
_NAMES = {
    "error": "error",
    "misclassified": "share of patterns misclassified",
    "added cost": "cost beyond an ideal chip's",
}


def describe(result: Budget) -> str:
    measured = result.measured
    return page(
        paragraph(summary(result)),
        spec_line(result),
        section("What removing each would gain, ± one standard error", rows(result)),
        detail(section("What making a whole block ideal would gain", block_rows(result))),
        section("Not removed on its own", result.kept.items()),
        settings(
            result.study, measured.eta_source, measured.steps_source, programming_rows(measured)
        ),
    )


def summary(result: Budget) -> str:
    total = f"{_NAMES[result.metric]} of {_amount(result, result.total)}"
    first = result.sources[0] if result.sources else None
    if first is not None and is_decisive(first) and first.rescued > 0:
        saved = f"{first.rescued:,} of the {result.diverged:,} dies that diverged"
        return f"{first.path} costs most: removing it would save {saved}."
    if result.diverged == result.dies:
        return "Every die diverged, and no single removal saves one. Lower learner.eta."
    if result.metric == "added cost" and result.total <= 0:
        return "There is nothing to share out: an ideal chip's cost is no lower."
    if result.total == 0:
        return f"There is nothing to share out: the {_NAMES[result.metric]} falls to 0."
    if first is None:
        return f"No imperfection is on, so the {total} is {_own(result)}."
    if culprit := hidden_culprit(result):
        gain = percent(1 - culprit.left / result.total)
        lead = (
            f"{culprit.path} costs most: made ideal, and with {_tuned(result, culprit)}, it would "
            f"take away {gain} of the {total}, and leave {_amount(result, culprit.left)}."
        )
        return " ".join([lead, *_remarks(result)])
    if (source := result.largest_gain) is None:
        lead = f"No single removal clearly lowers the {total}."
    else:
        rank = "costs most" if source is first else "has the largest cost that is certain"
        how = f", with {_tuned(result, source)}," * (source.retuned and not result.retuned)
        lead = (
            f"{source.path} {rank}: removing it{how} would take away "
            f"{percent(source.share, source.share_sem)} of the {total}."
        )
    return " ".join([lead, *_remarks(result)])


def _own(result: Budget) -> str:
    return "the rule's own" if result.steps else "the weights' own"


def _amount(result: Budget, loss: float) -> str:
    return number(loss, 3) + (in_volts(result.study, loss) if result.metric == "error" else "")


def _tuned(result: Budget, values: Remedy | Removal | Variant) -> str:
    eta = f"η = {number(values.eta, 3)}"
    if values.sigma is None:
        return eta
    return f"{eta} and σ = {both_forms(result.study, 'learner.sigma', values.sigma, 3)}"


def _best(result: Budget, change: str) -> Remedy | None:
    own = (each for each in result.remedies if each.change == change)
    return min(own, key=lambda each: each.left, default=None)


def hidden_culprit(result: Budget) -> Remedy | None:
    """The block that gains far more once η and σ follow it, where new values alone do little."""
    tuned, removed = _best(result, "retune"), _best(result, "remove")
    if tuned is None or removed is None or tuned.left < WORTH_TUNING * result.total:
        return None
    is_clear = result.total - removed.left > CLEAR * result.total_sem
    return removed if is_clear and removed.left < WORTH_TUNING * tuned.left else None


def _about_the_rule(result: Budget) -> Iterator[str]:
    levers = "η and σ" if result.study.learner.perturbs else "η"
    tuned, removed = _best(result, "retune"), _best(result, "remove")
    own = f"{percent(result.rule.share)} is the rule's own"
    is_mostly_own = result.rule.share > MOSTLY and result.is_significant(result.rule)
    if result.rule.share > 1:
        own = "All of it is the rule's own"
    if result.retuned:
        yield (
            f"That is with {levers} chosen anew for each removal, and "
            f"{_tuned(result, result.whole)} for the whole chip."
        )
        if is_mostly_own:
            yield f"{own} even so, which takes more steps or another rule to lower."
    elif not is_mostly_own:
        if tuned and tuned.left < WORTH_TUNING * result.total:
            yield f"With {_tuned(result, tuned)}, only {_amount(result, tuned.left)} would be left."
    elif tuned and tuned.left < WORTH_TUNING * result.total:
        yield (
            f"{own}, so look to {levers} first: {_tuned(result, tuned)} would leave "
            f"{_amount(result, tuned.left)}."
        )
        if removed and removed.left < WORTH_CHANGING * tuned.left:
            yield f"Then {removed.path} costs most: without it, {_amount(result, removed.left)}."
    elif hidden_culprit(result):
        yield (
            f"{own} at the present {levers}, but new values alone gain little. The tables hold "
            f"{levers}; `--retune` ranks every part with {levers} following it."
        )
    elif tuned:
        yield f"{own}, and new {levers} gain little, so it takes more steps or another rule."
    else:
        yield f"{own} at this {levers}. `--retune` shows whether an imperfection forces that."


def _remarks(result: Budget) -> Iterator[str]:
    yield from _about_the_rule(result) if result.steps else ()
    sided, tuned = _best(result, "two-sided"), _best(result, "retune")
    least = tuned.left if tuned else result.total
    if sided and sided.left < WORTH_CHANGING * least:
        times = f"{number(least / sided.left, 2)} times" if sided.left > 1e-3 * least else "far"
        again = " again" * (least < WORTH_TUNING * result.total)
        passes = "" if result.study.learner.baseline == "clean" else ", for up to twice the passes"
        yield (
            f"With learner.baseline = 'two-sided', {_tuned(result, sided)}, the same chip would "
            f"leave {_amount(result, sided.left)}, which is {times} less{again}{passes}."
        )
    overlap = result.interactions.share * result.is_significant(result.interactions)
    if overlap > 0.25:
        yield "Much of it goes only when several imperfections are removed together."
    elif overlap < -0.25:
        yield "The imperfections amplify each other, so their gains overlap."
    if not (result.diverged or result.settled or result.retuned):
        yield f"When the run ends, {result.measured.still_moving}."


def rows(result: Budget) -> Iterator[Row]:
    """The table of the sources, with a row of headings."""
    yield "", "share", result.metric, ""
    for source in result.sources:
        yield source.path, *_figures(source), "; ".join(_notes(source, result))
    if result.metric != "added cost":
        yield _own(result), *_figures(result.rule), "left with every imperfection removed"
    yield INTERACTIONS, *_figures(result.interactions), "the total, less all of the above"
    volts = in_volts(result.study, result.total) if result.metric == "error" else ""
    yield "total", "", with_error(result.total, result.total_sem), volts.strip(" ()")


def block_rows(result: Budget) -> Iterator[Row]:
    """The table of the blocks, with headings. Nothing where each block has only one source."""
    counted = [each for each in result.sources if each.path.startswith("chip.")]
    if len(result.blocks) < len(counted):
        yield "", "share", result.metric, ""
        for block in result.blocks:
            yield block.path, *_figures(block), "; ".join(_outcomes(block, result))


def _figures(part: Share) -> tuple[str, str]:
    return _percent(part.share, part.share_sem), with_error(part.amount, part.amount_sem)


def _percent(share: float, sem: float | None = None) -> str:
    return percent(round(share, 3) + 0.0, sem)  # With no sign on a zero.


def _notes(source: ErrorSource, result: Budget) -> Iterator[str]:
    field = field_at(source.path)
    if gain_of_mean(field):
        yield "the differences between its elements"
    elif field and field.effect.note:
        yield field.effect.note
    if source.part_of:
        yield f"counted within .{source.part_of.rpartition('.')[2]}"
    yield from _outcomes(source, result)


def _outcomes(source: Removal, result: Budget) -> Iterator[str]:
    if source.retuned and (source.eta, source.sigma) != (result.whole.eta, result.whole.sigma):
        yield f"at {_tuned(result, source)}"
    if source.rescued:
        yield f"{abs(source.rescued):,} {'fewer' if source.rescued > 0 else 'more'} dies diverge"
    elif result.settled and not (source.settled or source.retuned):
        yield "not settled"
    elif source.share < 0 and result.is_significant(source):
        yield "it helps"


def draw(result: Budget, figure: "Figure") -> None:
    axes = figure.add_subplot()
    if not result.total > 0:
        show_message(axes, summary(result))
        return
    blocks = result.blocks if any(block_rows(result)) else ()
    parts = [*blocks, *result.sources, result.rule, result.interactions]
    names = [f"all of {block.path}" for block in blocks]
    names += [*(source.path for source in result.sources), _own(result), INTERACTIONS]
    colours = [ORANGE] * len(blocks)
    colours += [PALE_BLUE if each.part_of else BLUE for each in result.sources] + [GREY] * 2
    shares = np.nan_to_num([100 * part.share for part in parts])
    errors = np.nan_to_num([100 * part.share_sem for part in parts])
    figure.set_size_inches(SIZE[0] + 1, 1.5 + 0.32 * len(parts))
    axes.barh(names, shares, xerr=errors, color=colours, capsize=3)
    for row, part in enumerate(parts):
        text = "diverges" if math.isnan(part.share) else _percent(part.share)
        end = (np.clip(shares[row] + errors[row], 0, 0.9 * WIDEST), row)
        axes.annotate(text, end, (5, 0), textcoords="offset points", va="center", fontsize=9)
    axes.axvline(0, color=BLACK, linewidth=0.8)
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.set_xlim(max(axes.get_xlim()[0], -WIDEST), min(axes.get_xlim()[1], WIDEST))
    axes.grid(axis="y", visible=False)
    axes.set_xlabel(f"% of the {_NAMES[result.metric]}, {_amount(result, result.total)}")
    levers = "η and σ" if result.study.learner.perturbs else "η"
    how = f"with {levers} {'chosen anew' if result.retuned else 'held'}"
    if not result.retuned and any(each.retuned for each in result.sources):
        how += ",\nbut chosen anew without the comparator"
    axes.set_title(f"{headline(result.study)}\nwhat removing each would gain, {how}")
