"""What some SPICE cards define, and which of that a subcircuit depends on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vlsi_sim.spice.cards import Card

_WORD = re.compile(r"[^\s(){}=,'*/^<>?:&|]+")
_IDENTIFIER = re.compile(r"\b[a-z_]\w*\b(?!\s*=(?!=))")
_ASSIGNED = re.compile(r"\b([a-z_]\w*)\s*(?:\([\w\s,]*\)\s*)?=(?!=)")
_NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)(meg|[tgkmunpf])?")
_POWERS = {"t": 12, "g": 9, "meg": 6, "k": 3, "m": -3, "u": -6, "n": -9, "p": -12, "f": -15}


class Definition(NamedTuple):
    kind: str
    """A "parameter", which may be a function, a "model" or a "subcircuit"."""
    name: str
    value: str
    card: Card
    scope: str | None
    """The subcircuit in which it holds, or None for everywhere."""

    @property
    def number(self) -> float | None:
        """Its value, if that is written as a plain number."""
        match = _NUMBER.fullmatch(self.value.strip("{}' "))
        return match and float(match[1]) * 10.0 ** _POWERS.get(match[2], 0)


class Hierarchy:
    """Cards, sorted into definitions and the bodies of subcircuits."""

    def __init__(self, cards: Iterable[Card]) -> None:
        self.cards = list(cards)
        self.definitions: list[Definition] = []
        self.bodies: dict[str | None, list[Card]] = defaultdict(list)
        """The cards of each subcircuit, and under None those outside any."""
        within: list[str | None] = [None]
        for card in self.cards:
            if card.keyword == ".subckt" and card.arguments:
                name = card.arguments[0].lower()
                self.definitions.append(Definition("subcircuit", name, "", card, within[-1]))
                within.append(name)
            self.bodies[within[-1]].append(card)
            self.definitions += _defined_by(card, within[-1])
            if card.keyword == ".ends" and len(within) > 1:
                within.pop()

    @property
    def outer_elements(self) -> list[Card]:
        """The elements outside any subcircuit, such as supplies, which all cells share."""
        return [card for card in self.bodies[None] if is_element(card)]

    def needed_by(self, names: Iterable[str]) -> set[str]:
        """These names, and all that their definitions use in turn."""
        by_name = defaultdict(list)
        for each in self.definitions:
            by_name[each.name].append(each)
        needed, new = set[str](), set(names)
        while new:
            needed |= new
            texts = [text for name in new for each in by_name[name] for text in self._texts(each)]
            new = set().union(*map(names_in, texts)) - needed
        return needed

    def _texts(self, definition: Definition) -> list[str]:
        if definition.kind == "subcircuit":
            return [card.text for card in self.bodies[definition.name]]
        return [definition.value]


def is_element(card: Card) -> bool:
    return card.keyword[0].isalpha()


def names_in(text: str) -> set[str]:
    """All that a text may refer to. A name that is only given a value is not among them."""
    return {*_IDENTIFIER.findall(text), *_WORD.findall(_ASSIGNED.sub(" ", text))}


def assignments(text: str) -> Iterator[tuple[str, str]]:
    """Each name that is given a value, with that value."""
    _, *parts = _ASSIGNED.split(text)
    return zip(parts[::2], (value.strip(", ") for value in parts[1::2]), strict=True)


def _defined_by(card: Card, scope: str | None) -> Iterator[Definition]:
    words = re.split(r"[\s(]+", card.text, maxsplit=2)
    if card.keyword in (".param", ".subckt"):
        for name, value in assignments(card.text):
            yield Definition("parameter", name, value, card, scope)
    elif card.keyword == ".func" and len(words) == 3:
        yield Definition("parameter", words[1], words[2], card, scope)
    elif card.keyword == ".model" and len(words) == 3:
        without_bin = re.sub(r"\.\d+$", "", words[1])
        yield Definition("model", without_bin, words[2], card, scope)
