"""What to do after each answer. A doubt says for itself what would decide it."""

from vlsi_sim.runs.result import Result, StudyResult

_CAUSE = "`budget` shows which imperfection costs most."
_LEVERS = f"`tune` finds the best η and σ, and {_CAUSE}"
_COUNT = "`yield` counts the good dies at every corner."
_REVIEW = "`report` writes the design up for a review."
_LIMITS = "`tolerance` finds how bad one part may be, and `size` the cheapest design."
_OF_A_RUN = {"pass": _COUNT, "fail": _LEVERS, None: _LEVERS}
_NEXT: dict[str, dict[str | None, str]] = {
    "evaluation.prediction": {"else": "`evaluate` trains dies, and sets them beside theory."},
    "evaluation.simulation": _OF_A_RUN,
    "evaluation.evaluation": _OF_A_RUN,
    "stability": {"else": "`tune` finds the η that learns best."},
    "tuning.sigma": {"fail": _CAUSE, "else": "`tune` chooses η and σ together, on trained dies."},
    "tuning.tuning": {"fail": _CAUSE, "pass": _COUNT},
    "sweeping.sweep": {"else": "`size` finds the cheapest design that meets a yield."},
    "signoff.budget": {"else": _LIMITS},
    "signoff.tolerance": {"pass": "design to this limit, and confirm it with `yield`."},
    "sizing": {"pass": "sign the sized study off with `yield`, on another run.seed."},
    "signoff.die_yield": {"pass": _REVIEW, "fail": _CAUSE},
    "signoff.rare": {"pass": _REVIEW, "fail": _CAUSE},
    "comparing": {"else": "give the study the way that you choose, and sign it off with `yield`."},
    "trace": {"else": "check your circuit against the vectors that `--out` or `save` writes."},
}


def next_step(result: Result, answer: str) -> str:
    """The sentence on what to do next. Empty where the answer already names that command."""
    steps = _NEXT.get(result.reporter, {})
    step = steps.get(result.decision, steps.get("else"))
    if step == _LEVERS and isinstance(result, StudyResult) and not result.study.run.trains:
        step = _CAUSE
    is_said = step and step.startswith("`") and step.split()[0] in answer
    return f"Next: {step}" if step and not is_said else ""
