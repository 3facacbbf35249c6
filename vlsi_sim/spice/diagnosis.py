"""Refuses a netlist that ngspice would run wrongly in silence, or explain badly."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from vlsi_sim.errors import InputError, brief
from vlsi_sim.spice.bench import Bench
from vlsi_sim.spice.cards import Card, CardReader, lines_of
from vlsi_sim.spice.hierarchy import Definition, Hierarchy, assignments, is_element, names_in

_HARMLESS_COMMANDS = (".control", "pre_osdi")
_ONE_ARGUMENT_GAUSS = re.compile(r"\bgauss\s*\(((?:[^(),]|\([^()]*\))*)\)")
_VOLTAGE_SOURCE = re.compile(r"[veh].*|b.*\bv\s*=.*")


def checked_parameters(bench: Bench, corner: str) -> dict[str, float]:
    """The values that a corner's parameters should have, once nothing is seen to override them."""
    reader, library = CardReader(bench.folders(corner)), bench.corners[corner].library
    netlist = reader.netlist(bench.cell.netlist)
    own = Hierarchy(reader.with_sections(netlist))
    kit = Hierarchy(reader.section(*library) if library else ())
    both = Hierarchy([*kit.cards, *own.cards])
    of_the_cell = both.needed_by([bench.cell.subcircuit.lower()])
    shared = both.needed_by(_names(both.outer_elements))
    needed, given = of_the_cell | shared, bench.parameters(corner)
    used = [
        card for name, body in own.bodies.items() if name in needed for card in body
    ] + own.bodies[None]

    _check_subcircuit(bench, both)
    _check_commands(netlist)
    _check_gauss(used, both)
    _check_globals(own, of_the_cell, shared)
    _check_parameters(given, both, needed, corner)
    if bench.cell.samples > 1:
        _check_seed(both.cards)
    if bench.corners[corner].temperature is not None:
        _check_temperatures(used, corner)
    if library and bench.cell.subcircuit.lower() in _defined(both):
        _check_overrides(own, kit, needed, set(given), corner)
        _check_needed(kit, needed, library, corner)
    return _plain_values(kit, needed) | {name: given[name] for name in given.keys() & needed}


def hints(netlist: Path, said: list[str]) -> Iterator[str]:
    """Advice on a netlist that could not be loaded, from its lines and ngspice's output."""
    words = "\n".join(said)
    if "parameters for subcircuit" in words:
        yield "The subcircuit must have three ports: the weight, the input and the output"
    if lines_of(netlist)[0].strip()[:1].isalnum():
        yield "The netlist is included, so its first line counts. Put a * before a title"
    if "already exists" in words:
        yield "Remove the netlist's own test bench, with its sources at the ports"


def _names(cards: Iterable[Card]) -> set[str]:
    return {name for card in cards for name in names_in(card.text)}


def _defined(hierarchy: Hierarchy) -> set[str]:
    return {each.name for each in hierarchy.definitions}


def _check_subcircuit(bench: Bench, both: Hierarchy) -> None:
    name = bench.cell.subcircuit.lower()
    if name in both.bodies:
        return
    commented = re.compile(rf"\s*\*[*\s]*\.subckt\s+{re.escape(name)}\s", re.IGNORECASE)
    files = [bench.cell.netlist, *(card.file for card in both.cards)]
    for file in dict.fromkeys(files):
        for number, line in enumerate(lines_of(file), 1):
            if commented.match(line):
                raise Card(line.strip(), file, number).error(
                    "is a comment, as xschem writes the top of a schematic. Remove the stars "
                    "before this .subckt and before its .ends"
                )


def _check_commands(netlist: list[Card]) -> None:
    block = None
    for card in netlist:
        block = {".control": card, ".endc": None}.get(card.keyword, block)
        if card.keyword.startswith("*#") or (block and card.keyword not in _HARMLESS_COMMANDS):
            raise (block or card).error(
                "runs commands, which could change a corner's temperature, models or seed. Remove "
                "the netlist's own test bench: this line, and in a .control block all up to .endc"
            )


def _check_gauss(cards: list[Card], both: Hierarchy) -> None:
    for card in () if "gauss" in _defined(both) else cards:
        if match := _ONE_ARGUMENT_GAUSS.search(card.text):
            raise card.error(
                "has LTspice's gauss, of one argument, which ngspice lacks. In its place write "
                f"{brief(f'agauss(0, {match[1].strip()}, 1)')}"
            )


def _check_globals(own: Hierarchy, of_the_cell: set[str], shared: set[str]) -> None:
    """Refuse a global node that is made inside the cell, since all its copies would be joined."""
    inside = [card for name in own.bodies.keys() & of_the_cell for card in own.bodies[name]]
    sources = [card.text.split()[1:3] for card in inside if _VOLTAGE_SOURCE.fullmatch(card.text)]
    driven = {node for nodes in sources if {"0", "gnd"} & {*nodes} for node in nodes}
    for card in (each for each in own.cards if each.keyword == ".global"):
        for node in card.arguments:
            is_own = node.lower() in driven | (of_the_cell - shared)
            if is_own and node.lower() not in ("0", "gnd"):
                raise card.error(
                    f"makes the node {brief(node)} global, but it is the cell's own, so all copies "
                    "of the cell would be joined there. Take it off this line, or drive it from "
                    "outside the subcircuit only"
                )


def _check_seed(cards: list[Card]) -> None:
    for card in cards:
        if card.keyword.startswith(".opt") and "seed" in dict(assignments(card.text)):
            raise card.error(
                "sets the seed of every run of ngspice, so that the samples are not those of "
                "cell.seed, and may repeat. Remove the seed"
            )


def _check_temperatures(cards: list[Card], corner: str) -> None:
    for card in filter(is_element, cards):
        is_call = card.keyword.startswith("x")
        if not is_call and "temper" not in dict(assignments(card.text)).get("temp", "temper"):
            raise card.error(
                f"has a temperature of its own, so that of corner '{corner}' would not reach it. "
                "Remove its temp, or give a difference as dtemp"
            )


def _check_parameters(names: Iterable[str], both: Hierarchy, needed: set[str], corner: str) -> None:
    """Refuse a bench's parameter that reaches nothing, since ngspice takes any in silence."""
    for name in names:
        if name not in needed | _defined(both) and name not in _names(both.cards):
            raise InputError(
                f"no file of corner '{corner}' mentions the parameter '{name}'. Check its "
                "spelling, or give it only in the corners that have it"
            )
        local = [each for each in both.definitions if each.scope in needed and each.name == name]
        owners = {each.scope for each in local if each.kind == "parameter"}
        others = (body for scope, body in both.bodies.items() if scope in needed - owners)
        uses = (
            _names(card for body in (both.bodies[None], *others) for card in body) if owners else ()
        )
        if owners and name not in uses:
            raise local[0].card.error(
                f"gives subcircuit '{local[0].scope}' its own '{name}', so the bench's has no "
                "effect. Move that to a .param outside the subcircuit"
            )


def _check_overrides(
    own: Hierarchy, kit: Hierarchy, needed: set[str], given: set[str], corner: str
) -> None:
    """Refuse a netlist that defines, in another way, something that the corner's library does."""
    originals = defaultdict(list)
    for each in kit.definitions:
        if each.scope is None and each.name in needed - given:
            originals[each.kind, each.name].append(each)
    handed_down = {
        name
        for card in filter(is_element, own.cards)
        for name, value in assignments(card.text)
        if card.keyword.startswith("x") and name in names_in(value)
    }
    for each in own.definitions:
        rivals = originals.get((each.kind, each.name))
        is_default = each.card.keyword == ".subckt" and each.name in handed_down
        if not rivals or is_default or (each.scope and each.scope not in needed):
            continue
        if any(_is_same(each, own, rival, kit) for rival in rivals):
            continue
        clash = f"the {each.kind} '{each.name}', which the library of corner '{corner}' defines too"
        if each.card.through:
            raise each.card.through.error(
                f"brings in {clash}, so the corner would not take effect. Remove this line: the "
                "bench's corners choose the library"
            )
        remedy = "Remove it, so that the corner takes effect, or rename it"
        ways = ". To override the library, set it in cell.parameters" * (each.kind == "parameter")
        raise each.card.error(f"defines {clash}. {remedy}{ways}")


def _is_same(one: Definition, own: Hierarchy, other: Definition, kit: Hierarchy) -> bool:
    if one.kind == "subcircuit":
        texts = [[card.text for card in each.bodies[one.name]] for each in (own, kit)]
        return texts[0] == texts[1]
    if one.number is not None and other.number is not None:
        return math.isclose(one.number, other.number)
    return one.value == other.value


def _check_needed(kit: Hierarchy, needed: set[str], library: tuple[Path, str], corner: str) -> None:
    outer = {each.name for each in kit.definitions if each.scope is None}
    sets_temperature = any(card.keyword == ".temp" for card in kit.cards)
    if not (outer & needed or kit.outer_elements or sets_temperature):
        raise InputError(
            f"corner '{corner}': the cell uses nothing from section '{library[1]}' of "
            f"{library[0]}, so that has no effect. Name the library that has the cell's models, "
            "and remove those from the netlist"
        )


def _plain_values(kit: Hierarchy, needed: set[str]) -> dict[str, float]:
    """The library's parameters that the cell needs, where each is one plain number."""
    values = defaultdict(set)
    for each in kit.definitions:
        if each.kind == "parameter" and each.scope is None and each.name in needed:
            values[each.name].add(each.number)
    only = {name: each.pop() for name, each in values.items() if len(each) == 1}
    return {name: value for name, value in only.items() if value is not None}
