"""A decision and its grounds, in words."""

from collections.abc import Iterable, Iterator

from vlsi_sim.findings import Decision, Finding, messages
from vlsi_sim.reporting.common.layout import number, paragraph
from vlsi_sim.reporting.common.volts import error_text
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.study import Study
from vlsi_sim.study.costs import cost_text
from vlsi_sim.study.physical import physical_form

LEADS: dict[Decision, str] = {"pass": "Meets", "fail": "MISSES", "undecided": "UNDECIDED on"}


def spec_line(result: StudyResult, study: Study | None = None) -> str:
    """The verdict of a question that judges the mean, with the limits that this study has."""
    if result.decision is None:
        return ""
    study = study or result.study
    limits = ", ".join(" ".join(each) for each in spec_limits(study))
    limits += ", with the weights frozen" * (study.spec.weights == "frozen")
    lead = f"{LEADS[result.decision]} the specification{': ' * bool(limits)}{limits}."
    return paragraph(" ".join([lead, *sentences(result.grounds)]))


def target_line(result: StudyResult, target: float, found: str = "") -> str:
    """The verdict of a question that counts dies, of the study or of a design that it `found`."""
    passed = f"PASS{found}: the target yield of {100 * target:.10g}% is demonstrated."
    leads = {"pass": passed, "fail": "FAIL.", "undecided": "UNDECIDED."}
    return " ".join([leads[result.decision or "undecided"], *sentences(result.grounds)])


def sentences(findings: Iterable[Finding]) -> Iterator[str]:
    """Each message as a sentence. A symbol or a field's name keeps its case."""
    for text in messages(findings):
        is_word = text.split()[0].strip(",").isalpha() and text[0].isascii()
        yield f"{text[0].upper() if is_word else text[0]}{text[1:]}."


def spec_limits(study: Study) -> Iterator[tuple[str, str]]:
    """Each quantity that `[spec]` limits, and its limit in words."""
    spec = study.spec
    if spec.error is not None:
        digits = 10 if study.source.loss.is_signed else 4  # A cost may have a large offset.
        yield "error", f"at most {error_text(study, spec.error, digits=digits)}"
    if spec.rms is not None:
        rms = physical_form(study, "spec.rms", spec.rms) or number(spec.rms)
        yield "rms error", f"at most {rms}"
    if spec.accuracy is not None:
        yield "accuracy", f"at least {round(100 * spec.accuracy, 8)}%"
    for name, limit in spec.cost_limits.items():
        yield name, f"at most {cost_text(name, limit, 4)}"
