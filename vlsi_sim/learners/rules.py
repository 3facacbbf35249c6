"""Finds a rule by its name."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from vlsi_sim.devices.schema.component import CLASS
from vlsi_sim.errors import FieldError, suggest
from vlsi_sim.learners.delta import DeltaRule
from vlsi_sim.learners.gradient import GradientDescent
from vlsi_sim.learners.hebbian import Hebbian
from vlsi_sim.learners.learner import SITES, Learner
from vlsi_sim.learners.node import NodePerturbation
from vlsi_sim.learners.perceptron import Perceptron
from vlsi_sim.learners.weight import WeightPerturbation

RULES: dict[str, type[Learner]] = {
    kind.model_fields["rule"].default: kind
    for kind in (
        GradientDescent,
        NodePerturbation,
        WeightPerturbation,
        Hebbian,
        Perceptron,
        DeltaRule,
    )
}


def _by_rule(given: Any) -> Any:
    if type(given) is Learner:  # Which only names a rule, as in Learner(rule="node").
        given = given.written()
    if not isinstance(given, Mapping):
        return given
    if CLASS in given:
        return _users(given)
    # Checked as any learner first, so that a misspelt `rule` is called that, not missing.
    rule = given["rule"] if "rule" in given else Learner.model_validate(given).rule
    return _named(rule).model_validate(given)


def _named(rule: Any) -> type[Learner]:
    if isinstance(rule, str):
        users = (kind for kind in Learner.defined() if _gives_name(kind, rule))
        if kind := RULES.get(rule) or next(users, None):
            return kind
    raise FieldError("rule", rule, f"no such rule. {suggest(rule, RULES)}")


def _gives_name(kind: type[Learner], rule: str) -> bool:
    """Whether a class gave the rule this name. One that only inherits it is another rule."""
    own, *inherited = (
        each.model_fields["rule"].default for each in kind.__mro__ if issubclass(each, Learner)
    )
    return own == rule and rule not in inherited


def _users(table: Mapping[str, Any]) -> Learner:
    """The learner of a table that names a user's class.

    Changing `rule` on a user's learner gives that rule, with the settings that all share.
    """
    site, kind = table.get("site", Learner.site), getattr(table[CLASS], "kind", None)
    if site not in SITES:
        raise FieldError("site", site, f"no such site. {suggest(site, SITES)}")
    name = kind.model_fields["rule"].default if kind and issubclass(kind, Learner) else None
    if isinstance(name, str) and table.get("rule", name) != name:
        other = _named(table["rule"])
        return other.model_validate({k: v for k, v in table.items() if k in other.model_fields})
    return Learner.from_table(table, site=site)


AnyLearner = Annotated[SerializeAsAny[Learner], BeforeValidator(_by_rule)]
