"""The Python API: as plain text for the repository, and through mkdocstrings for the site."""

import inspect
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import vlsi_sim as vs
from manual.fields import heading_of
from manual.markdown import fenced, link, page, prose, table
from manual.results import key_table, keys_of, records, results
from vlsi_sim.devices.schema.component import Component
from vlsi_sim.runs.result import Result
from vlsi_sim.support.signatures import Signature

INTRODUCTION = """\
What you call is reached as `vs.name` after `import vlsi_sim as vs`, and `help` shows the
same text. The examples run in a clone of the repository, most of them on
[this small study](../../examples/small.toml). Every result has the methods of
[`Result`](python-results.md#result), and the keys in its table as attributes and in its JSON."""
TITLES = {"functions": "Functions", "studies": "Studies and chips", "results": "Results and tools"}
OF_A_STUDY = (
    *("place", "placements", "effects", "users_code", "error_limit"),
    *("at_corner", "replace", "save"),
)
"""Its other members serve the package itself, and what the manual shows is promised."""
INTERNAL = {
    "Budget": "is_significant largest_gain",
    "Chip": "layer_tables backward_layers",
    "Convolution": "window",
    "Learner": "perturbs_weights is_serial holds_baseline going_back readings_per_step "
    "delay_resolved",
    "Plant": "has",
    "RareFailures": "tails",
    "Run": "program_on",
    "Simulation": "while_learning results count meets_on_average",
    "Surface": "is_drawn",
    "Sweep": "with_corners changed_at places named under",
    "Task": "judged_by judged_targets teacher_shapes source",
    "Variation": "is_bare with_parts has_mismatch active_terms",
    "WayComparison": "by_accuracy losses ranked",
}
"""The members of other classes that are left out for the same reason."""


def api_pages(for_site: bool) -> dict[str, str]:
    groups: dict[str, dict[str, Any]] = {group: {} for group in TITLES}
    for name in vs.__all__:
        if callable(item := getattr(vs, name)):
            groups[_group(item)][name] = item
    answers = {kind.__name__: kind for kind in results()}
    groups["results"] = answers | groups["results"]
    entry = _directive if for_site else _plain
    pages = {
        f"python-{group}.md": _page(f"Python: {TITLES[group].lower()}", items, entry)
        for group, items in groups.items()
    }
    held = (f"### `{k.__name__}`\n\n{prose(_own_text(k))}\n\n{key_table(k)}" for k in records())
    pages["python-results.md"] += "\n\n".join(["\n## Records", *map(str.strip, held)]) + "\n"
    return pages


def _group(item: Any) -> str:
    if not isinstance(item, type):
        return "functions"
    return "studies" if issubclass(item, Component) else "results"


def _page(title: str, items: dict[str, Any], entry: Callable[[str, Any], str]) -> str:
    rows = [
        [link(f"`{name}`", name), _own_text(item).split("\n")[0]] for name, item in items.items()
    ]
    parts = [INTRODUCTION, table(["Name", "Summary"], rows)]
    for name, item in items.items():
        parts += [f"## `{name}`", _fields_link(item), entry(name, item)]
        if item in results() and (keys := key_table(item)):
            parts += [f"**The keys of `{name}`**", keys]
    return page(title, *parts)


def _fields_link(item: Any) -> str:
    heading = heading_of(item) if _group(item) == "studies" else None
    return f"Its fields are under {link(f'`{heading}`', heading, 'fields.md')}." if heading else ""


def _own_text(item: Any) -> str:
    """Without the fields that a component's `help()` lists, which have a page of their own."""
    text = vars(item).get("__doc__") if isinstance(item, type) else item.__doc__
    return inspect.cleandoc(text or "")


def _members(item: Any) -> Iterator[tuple[str, Any]]:
    """What a class documents for its users."""
    if item is vs.Study:
        yield from ((name, getattr(item, name)) for name in OF_A_STUDY)
        return
    hidden = INTERNAL.get(item.__name__, "").split()
    for name, member in _own_attributes(item).items() if isinstance(item, type) else ():
        if name in hidden:
            continue
        is_callable = inspect.isfunction(member) or isinstance(member, property | cached_property)
        is_key = item in results() and name in keys_of(item)
        if is_callable and not is_key and not name.startswith(("_", "model_")) and member.__doc__:
            yield name, member


def _own_attributes(kind: type) -> dict[str, Any]:
    """A result's include those of its bases that have no entry of their own."""
    bases = [each for each in kind.__mro__ if issubclass(each, Result) and each not in results()]
    return {name: value for each in (*bases[::-1], kind) for name, value in vars(each).items()}


def _plain(name: str, item: Any) -> str:
    if not isinstance(item, type):
        return fenced(f"{_call(name, item)}\n\n{_own_text(item)}")
    parts = [_own_text(item)]
    for member_name, member in _members(item):
        call = _call(member_name, member) if callable(member) else member_name
        parts.append(
            f".{call}\n"
            + "\n".join(f"    {line}".rstrip() for line in _own_text(member).split("\n"))
        )
    return fenced("\n\n".join(parts))


def _call(name: str, function: Any) -> str:
    """Types are left to the text, since they print differently in each version of Python."""
    signature = inspect.signature(function)
    bare = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    return f"{name}{Signature(bare)}"


def _directive(name: str, item: Any) -> str:
    """A component shows its methods alone, since its fields' annotations are no reading matter."""
    path, options = f"{item.__module__}.{item.__name__}", "\n    options: {heading_level: 3"
    if _group(item) != "studies":
        call = "" if isinstance(item, type) else fenced(f"vs.{_call(name, item)}", "python")
        if item in results():  # Its keys have a table.
            shown = list(dict(_members(item))) or "false"  # An empty list would show them all.
            options += f", members: {shown}, inherited_members: {shown}"
        return f"{call}\n\n::: {path}{options}}}"
    methods = [
        f"::: {path}.{each}{options}, show_root_heading: true}}" for each, _ in _members(item)
    ]
    return "\n\n".join([prose(_own_text(item)), *methods])
