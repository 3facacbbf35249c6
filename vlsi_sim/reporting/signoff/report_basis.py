"""What a report's verdict rests on: corners, the origin of each value, and what is left out."""

import json
from collections import Counter
from collections.abc import Iterator

from vlsi_sim.analysis.catalogue import ASSUMED, SourcedValue
from vlsi_sim.analysis.provenance import OWN
from vlsi_sim.analysis.signoff.review import Review
from vlsi_sim.devices import Transistors
from vlsi_sim.devices.components.surface import MEASURED
from vlsi_sim.errors import plural
from vlsi_sim.reporting.common.layout import UNKNOWN, Row, number, percent, shortened
from vlsi_sim.reporting.common.settings import both_forms, setting_rows
from vlsi_sim.reporting.common.volts import error_text
from vlsi_sim.reporting.signoff import die_yield
from vlsi_sim.reporting.signoff.not_modelled import NOT_MODELLED
from vlsi_sim.reporting.signoff.report_sections import Section
from vlsi_sim.study import Study

LONGEST_VALUE = 60


def basis(review: Review) -> list[Section]:
    """The sections that end the page."""
    return [section for part in (_left_out, _transistors, _values) if (section := part(review))]


def corner_rows(review: Review) -> Iterator[Row]:
    """The table of the corners, with headings. Nothing without corners."""
    if review.by_corner:
        yield "corner", "verdict", "yield", "interval", "frozen", "mean error", "η bound"
    for name, each in review.by_corner.items():
        run, counted = each.evaluation.measured, each.die_yield
        error = die_yield.mean_error(counted) if counted else error_text(run.study, run.residual)
        yield (
            str(name),
            each.outcome,
            percent(counted.fraction if counted else None),
            f"{percent(counted.low)} to {percent(counted.high)}" if counted else UNKNOWN,
            percent(counted.frozen_fraction if counted else None),
            f"{run.diverged:,} diverged" if run.diverged else error,
            number(each.eta_max, 3),
        )


def corners(review: Review) -> Section:
    title = "Yield at each corner" if review.die_yield else "Corners"
    if visited := review.study.sweep.visited:
        names = ", ".join(each.name for each in visited)
        how = "Each die is judged on its worst stretch after it has first settled."
        return Section(title, [f"One run follows run.conditions, among {names}. {how}"])
    if not review.by_corner:
        why = "The study has no [sweep.corners], so the verdict is for its nominal values alone."
        return Section(title, [why])
    headings, *rows = corner_rows(review)
    note = (
        "Every corner has the same dies, and a die must pass at all of them. The rest of this page "
        f"is for the worst, {review.corner}."
    )
    if len(rows) == 1:
        note = "The verdict is for this corner alone."
    return Section(title, [note], headings, rows)


def _values(review: Review) -> Section:
    """Each value once, as the engine took it, with where it came from."""
    found, run = review.provenance, review.evaluation.measured
    counts = Counter(value.source for value in found.values)
    phrases = {ASSUMED: "assumed", OWN: "given in the study, which names no source"}
    parts = [f"{count} {phrases.get(name, f'from {name}')}" for name, count in counts.most_common()]
    counted = f"The design has {plural(len(found.values), 'value')}: {'; '.join(parts)}."
    paragraphs = [
        counted if parts else "The chip is ideal.",
        "Signals are normalised, with volts or amperes in brackets. What is not listed is ideal.",
        *(f"{name}: {text}." for name, text in found.sources.items()),
    ]
    rows: list[Row] = []
    left = list(found.values)
    for path, shown in setting_rows(review.evaluation.study, run.eta_source, run.steps_source):
        own = [each for each in left if f"{each.path}.".startswith(f"{path}.")]
        left = [each for each in left if each not in own]
        rows.append((path, shown, _origins(path, own)))
    rows += [(each.path, _short(each.value), _origins(each.path, [each])) for each in left]
    for name, changes in review.study.sweep.corners:
        listed = dict.fromkeys(_change(*each) for each in changes.items())
        rows.append((f"corner {name}", ", ".join(listed) or "no change", ""))
    return Section("Values", paragraphs, ("field", "value", "source"), rows)


def _origins(path: str, values: list[SourcedValue]) -> str:
    """Where a field's values come from. Its parts are named only if they differ in that."""
    parts: dict[str, list[str]] = {}
    for each in values:
        origin = ": ".join(filter(None, [each.source, each.note]))
        parts.setdefault(origin, []).append(each.path.removeprefix(f"{path}."))
    if len(parts) == 1:
        return next(iter(parts))
    return "; ".join(f"{', '.join(names)} ({origin})" for origin, names in parts.items())


def _transistors(review: Review) -> Section | None:
    study = review.evaluation.study
    rows = list(dict.fromkeys(_transistor_rows(study)))
    if not rows:
        return None
    note = "Each mismatch follows Pelgrom's law for two matched devices, at this bias alone."
    headings = ("field", "process", "W × L, µm", "bias", "mismatch", "coefficients")
    return Section("Transistors", [note], headings, rows)


def _transistor_rows(study: Study) -> Iterator[Row]:
    for placed in study.placements():
        pair, spread = placed.variation.given("mismatch"), placed.variation.mismatch
        if not isinstance(pair, Transistors) or not isinstance(spread, float):
            continue
        kit = pair.coefficients
        own = [
            f"{n} = {a:g}"
            for n in ("a_vt", "a_beta", "a_voff")
            if (a := getattr(pair, n)) is not None
        ]
        regime = {True: ", weak inversion", False: ", not weak inversion", None: ""}
        yield (
            placed.path,
            f"{pair.process} {kit.kit_name}" if pair.process else UNKNOWN,
            f"{number(pair.width)} × {number(pair.length)}",
            pair.bias + regime[pair.weak_inversion],
            both_forms(study, f"{placed.path}.mismatch", spread, 3),
            f"its own {', '.join(own)}" if own else "the kit's",
        )


def _left_out(review: Review) -> Section:
    note = "No study can describe these. The signal path shows what this one leaves ideal."
    paragraphs = [*review.provenance.caveats, note]
    rows: list[Row] = list(NOT_MODELLED.items())
    return Section("What is not modelled", paragraphs, ("where", "left out"), rows)


def _change(path: str, value: object) -> str:
    """One change, in words. A surface's tables are named once, and not listed."""
    holder, _, name = path.rpartition(".")
    is_table = holder.endswith(".surface") and name in MEASURED
    return f"its own {holder}" if is_table else f"{path} = {_short(value)}"


def _short(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)
    return shortened(text, LONGEST_VALUE)
