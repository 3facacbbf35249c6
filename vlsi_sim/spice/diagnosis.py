"""Finds the slips in a netlist that ngspice explains badly, or not at all."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path


def hints(netlist: Path, said: list[str]) -> Iterator[str]:
    """Advice on a netlist that could not be loaded, from its lines and ngspice's output."""
    words = "\n".join(said)
    lines = [line.strip() for line in netlist.read_text("utf-8", "replace").lower().splitlines()]
    if "parameters for subcircuit" in words:
        yield "The subcircuit must have three ports: the weight, the input and the output"
    if lines and lines[0][:1].isalnum():
        yield "The netlist is included, so its first line counts. Put a * before a title"
    if ".control" in lines or "already exists" in words:
        yield "Remove the netlist's own test bench: any .control block, and sources at the ports"


def idle_parameters(cards: list[str], names: Iterable[str], corner: str) -> Iterator[str]:
    """Warnings of parameters that reach nothing in the netlist.

    `cards` are ngspice's listing, in lower case, which turns a `.param` into `*param`.
    """
    for name in names:
        mention = re.compile(rf"\b{name}\b")
        if not any(map(mention.search, cards)):
            yield f"no file of corner '{corner}' mentions the parameter '{name}'"
        elif owner := _hidden_by(cards, name):
            yield (
                f"the parameter '{name}' has no effect in corner '{corner}', since subcircuit "
                f"'{owner}' has its own of that name. Move that to a .param outside the subcircuit"
            )


def _hidden_by(cards: list[str], name: str) -> str | None:
    """A subcircuit with its own parameter of this name, unless the global one is used elsewhere."""
    defines = re.compile(rf"(\.subckt|[.*]param) .*\b{name}\s*=(?!=)")
    uses = re.compile(rf"\b{name}\b(?!\s*=(?!=))")
    owners, within = [], []
    for card in cards:
        if card.startswith(".subckt "):
            within.append(card.split()[1])
        if within and defines.match(card):
            owners.append(within[-1])
        elif card.startswith(".ends"):
            within = within[:-1]
        elif not card.startswith("*") and uses.search(card) and not {*within} & {*owners}:
            return None
    return owners[0] if owners else None
