"""One self-contained HTML page for a design review."""

from dataclasses import dataclass, fields
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from vlsi_sim.analysis.signoff.review import Review, review_of, review_plan
from vlsi_sim.findings import announce
from vlsi_sim.reporting.common.curves import draw_run
from vlsi_sim.reporting.common.diagnostics import programming_rows
from vlsi_sim.reporting.common.layout import page, paragraph, section, table
from vlsi_sim.reporting.common.settings import headline, settings
from vlsi_sim.reporting.signoff import report_basis, report_sections
from vlsi_sim.runs.result import picked
from vlsi_sim.study import Study
from vlsi_sim.study.editing import as_toml, document, relative_to
from vlsi_sim.support.outputs import check_output, write_output
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LONGEST_STUDY = 50_000
"""The characters beyond which a study, as with a whole data set in it, is left off the page."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Report(Review):
    """A design review: the HTML page, and the answers that it shows."""

    html: str
    out: Path | None
    """Where the page was written."""

    reporter = "signoff.report"
    keys = (
        *("verdict", "outcome", "reservations", "out", "evaluation", "eta_max", "stability"),
        *("optimal_sigma", "die_yield", "budget", "cost", "corner", "corners", "provenance"),
    )

    @property
    def verdict(self) -> str:
        """The yield and the decision, in sentences."""
        return report_sections.verdict(self)


def report(
    study: Study,
    out: str | Path | None = None,
    *,
    target_yield: float | None = None,
    title: str | None = None,
    force: bool = False,
    threads: int | None = None,
    progress: Progress = silent,
) -> Report:
    """Review a design on one self-contained HTML page.

    Parameters
    ----------
    study
        The chip, its learner, its task and its run.
    out
        Where to write the page, if anywhere.
    target_yield
        The share of dies that must pass. By default 0.9, or `size.target_yield` if higher.
    title
        The design's name, for the heading.
    force
        Overwrite `out` if it exists.
    threads
        How many to use; one for each core by default.
    progress
        Is called with each stage's name and the share that is done, as a `ProgressBar` is.

    Returns
    -------
    Report
        The page's `html`, its `verdict`, and each answer that it shows.

    Examples
    --------
    >>> study = vs.load("examples/small.toml")
    >>> vs.report(study, "review.html").outcome
    'passes'
    """
    path = None if out is None else Path(out)
    if path is not None:
        check_output(path, force, study._input_files())
    resources, plan = Resources(threads, progress), review_plan(study, target_yield)
    early = announce(plan.findings)
    review = review_of(plan, target_yield, resources)
    announce(review.noted, known=(*early, *review.evaluation.noted))
    html = _render(review, title, path.resolve().parent if path else Path.cwd())
    if path is not None:
        write_output(path, html, force)
    return Report(**picked(review, *(each.name for each in fields(review))), html=html, out=path)


def _render(review: Review, title: str | None, folder: Path) -> str:
    import jinja2

    source = files("vlsi_sim.reporting.templates") / "report.html"
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    study_text = as_toml(document(review.study, relative_to(folder)))
    return environment.from_string(source.read_text(encoding="utf-8")).render(
        title=title,
        chip=headline(review.study),
        review=review,
        verdict=report_sections.verdict(review),
        sections=[
            report_basis.corners(review),
            *report_sections.sections(review),
            *report_basis.basis(review),
        ],
        study_text=study_text if len(study_text) <= LONGEST_STUDY else None,
    )


def describe(result: Report) -> str:
    run = result.evaluation.measured
    return page(
        paragraph(" ".join([result.verdict, *result.reservations])),
        table(report_sections.key_figures(result)),
        section("Corners", report_basis.corner_rows(result)),
        settings(run.study, run.eta_source, run.steps_source, programming_rows(run)),
        f"The report is in {result.out}." if result.out else "The page is in `.html`.",
    )


def draw(result: Report, figure: "Figure") -> None:
    draw_run(figure, result.evaluation.measured, result.evaluation.predicted)
