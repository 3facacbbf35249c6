"""Reads SPICE files into cards, each of which knows the line that it came from."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from vlsi_sim.errors import InputError, brief
from vlsi_sim.support.reading import read_bytes
from vlsi_sim.tables.reader import decoded

MOST_BYTES, MOST_CARDS, MOST_NESTED = 200_000_000, 2_000_000, 30
_COMMENT = re.compile(r";.*|\s\$(\s.*|$)|\s//.*")
_ARGUMENT = re.compile(r"\"([^\"]*)\"|'([^']*)'|(\S+)")
_LTSPICE_STOCK = re.compile(r"\.lib\s.*\bstandard\.(mos|bjt|dio|jft)\"?", re.IGNORECASE)
"""LTspice names its own catalogue in every netlist that has such a device, used or not."""
_MICRO = str.maketrans("µμ", "uu")


class Card(NamedTuple):
    """One statement, joined with its continuation lines, and without comments."""

    written: str
    file: Path
    line: int
    through: "Card | None" = None
    """The `.lib` line by which it was read, if any."""

    @property
    def text(self) -> str:
        return self.written.lower()

    @property
    def keyword(self) -> str:
        return self.written.split(maxsplit=1)[0].lower()

    @property
    def arguments(self) -> list[str]:
        """What follows the keyword, without quotes."""
        return ["".join(parts) for parts in _ARGUMENT.findall(self.written)][1:]

    @property
    def is_section_call(self) -> bool:
        return self.keyword == ".lib" and len(self.arguments) == 2

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.file}, line {self.line}: {brief(self.written)} {problem}")


class CardReader:
    """Follows includes as ngspice does: beside the file that names them, and then in `folders`."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._files: dict[Path, list[Card]] = {}

    def netlist(self, file: Path) -> list[Card]:
        """A file's cards with those that it includes. Sections of libraries stay as calls."""
        return _at_most(self._included(self._cards(file), 0), file)

    def section(self, file: Path, name: str) -> list[Card]:
        """All cards of one section of a library."""
        cards = _at_most(self._section(file, name, 0), file)
        for each in dict.fromkeys([file, *(card.file for card in cards)]):
            if b"\0" in read_bytes(each, MOST_BYTES)[:100]:  # ngspice reads a library for itself.
                raise InputError(f"{each}: is UTF-16, which ngspice cannot read. Save it as UTF-8")
        return cards

    def with_sections(self, cards: Iterable[Card]) -> Iterator[Card]:
        """The cards, with what each call of a section brings in its place."""
        for card in cards:
            if card.is_section_call:
                called = self.section(self.target(card), card.arguments[1])
                yield from (each._replace(through=card) for each in called)
            else:
                yield card

    def target(self, card: Card) -> Path:
        """The file that an `.include` or a `.lib` names."""
        # Path's methods would raise on a name that is too long, or on an unknown user.
        name = os.path.expanduser(os.path.expandvars("".join(card.arguments[:1])))  # noqa: PTH111
        for folder in (card.file.parent, *self._folders):
            if os.path.isfile(folder / name):  # noqa: PTH113
                return folder / name
        raise card.error(f"names a file that is not there. It was looked for in {card.file.parent}")

    def _included(self, cards: Iterable[Card], depth: int) -> Iterator[Card]:
        cards = list(cards)
        has_sections = any(card.keyword == ".endl" for card in cards)
        for card in cards:
            # To LTspice, a `.lib` with no section is the whole file.
            is_whole = card.keyword == ".lib" and not (card.is_section_call or has_sections)
            if card.keyword.startswith(".inc") or is_whole:
                yield from self._included(self._cards(self.target(card)), _deeper(card, depth))
            else:
                yield card

    def _section(self, file: Path, name: str, depth: int) -> Iterator[Card]:
        for card in self._included(_within_section(self._cards(file), name, file), depth):
            if card.is_section_call:
                yield from self._section(self.target(card), card.arguments[1], _deeper(card, depth))
            else:
                yield card

    def _cards(self, file: Path) -> list[Card]:
        if file not in self._files:
            self._files[file] = [card for card in _joined(file) if not _is_an_exporters(card)]
        return self._files[file]


def lines_of(file: Path) -> list[str]:
    return re.split(r"\r\n|\r|\n", decoded(read_bytes(file, MOST_BYTES)))


def _joined(file: Path) -> Iterator[Card]:
    statements: list[tuple[int, list[str]]] = []
    goes_on = False
    for number, whole in enumerate(lines_of(file), 1):
        line = whole.strip()
        # ngspice runs a comment that starts with *# as a command.
        if line.startswith(("*", "$")) and not re.match(r"\*#\s*[A-Za-z]", line):
            continue
        if not (line := _COMMENT.sub("", line).strip()):
            continue
        if not statements or not (goes_on or line.startswith("+")):
            statements.append((number, []))
        goes_on = line.endswith("\\\\")
        statements[-1][1].append(line.removeprefix("+").removesuffix("\\\\").strip())
    for number, parts in statements:
        if written := " ".join(parts).strip():
            names_a_file = written.lower().startswith((".inc", ".lib"))
            yield Card(written if names_a_file else written.translate(_MICRO), file, number)


def _is_an_exporters(card: Card) -> bool:
    """Whether it is a line that schematic tools add, which says nothing about the circuit."""
    return card.keyword in (".end", ".backanno") or bool(_LTSPICE_STOCK.fullmatch(card.written))


def _within_section(cards: list[Card], name: str, file: Path) -> Iterator[Card]:
    starts = {
        card.arguments[0].lower(): index
        for index, card in enumerate(cards)
        if card.keyword == ".lib" and len(card.arguments) == 1
    }
    if name.lower() not in starts:
        valid = ", ".join(map(brief, islice(starts, 12))) or "none"
        raise InputError(f"{file}: has no section {brief(name)}. It has {valid}")
    for card in cards[starts[name.lower()] + 1 :]:
        if card.keyword == ".endl":
            return
        yield card


def _deeper(card: Card, depth: int) -> int:
    if depth >= MOST_NESTED:
        raise card.error("leads back to itself, through the files that it includes")
    return depth + 1


def _at_most(cards: Iterator[Card], file: Path) -> list[Card]:
    found = list(islice(cards, MOST_CARDS + 1))
    if len(found) > MOST_CARDS:
        raise InputError(f"{file}: with its includes, it has more than {MOST_CARDS:,} statements")
    return found
