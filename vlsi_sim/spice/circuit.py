"""Some of the user's cells in one ngspice, each with its own mismatch.

ngspice runs in a folder of its own. It gets the netlist as one plain file, and sees libraries
through links with plain names. So a path may hold spaces or anything else, and none of it is ever
read as a card or a command.
"""

import math
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np

from vlsi_sim.devices.units.quantities import ZERO_CELSIUS
from vlsi_sim.errors import InputError, ResourceError
from vlsi_sim.fabrication.seeds import generator
from vlsi_sim.fitting.surface.series import Grid
from vlsi_sim.spice import diagnosis
from vlsi_sim.spice.bench import Bench
from vlsi_sim.spice.cards import CardReader
from vlsi_sim.spice.process import EndedError, Ngspice, quoted, remarks
from vlsi_sim.support.statistics import Array

BATCH = 25
"""The cells that `cell.timeout` is for, and that one run of a Monte Carlo holds."""
_TOLERANCES = ".options reltol=1e-6 vntol=1e-9 abstol=1e-15"
"""The defaults leave 1e-4 of error, which would drown a small perturbation."""
_SETTINGS = ("set num_threads=1", "set numdgt=15", "set wr_singlescale", "unset wr_vecnames")
_NO_TRANSIENT = "optran 1 1 1 0 0 0"
"""As a last resort ngspice would pass the end of a short transient off as an operating point."""
_NAMES_A_COMMAND = 200
_PLAIN_FILE = re.compile(r"[A-Za-z0-9_.-]+")
_FAULT = re.compile(
    r"^(error|fatal)\b|aborted|doanalyses|simulation interrupted|unknown subckt|"
    r"can't find model|could not find|unable to find definition|undefined (parameter|number)",
    re.IGNORECASE,
)
_CURRENT = re.compile(r"i\(vo(\d+)\) = (\S+)")
_PARAMETER = re.compile(r"\s*---> (\w+) = ([-+.\de]+)\s*")
_THERMOMETER = "btemperature port_t 0 v=temper"


def ngspice_seed(seed: int, number: int, purpose: str) -> int:
    """A seed for ngspice, from 1 since it ignores a seed of 0."""
    return int(generator(seed, number, f"ngspice {purpose}").integers(1, 2**31 - 1))


class Circuit:
    """Copies of the user's cell in one ngspice, driven with normalised arguments.

    Cell k has a weight of its own, and input line `lines[k]`.
    """

    def __init__(self, ngspice: Ngspice, bench: Bench, corner: str, lines: Sequence[int]) -> None:
        self._ngspice, self._folder = ngspice, ngspice.folder
        self._bench, self._corner = bench, corner
        self._aliases: dict[str, str] = {}
        self._links: dict[Path, str] = {}
        self._lines, self._axes = list(lines), bench.axes
        self._timeout = bench.cell.timeout * max(len(lines) / BATCH, 1)
        self._volts: dict[str, float] = {}
        names = [f"i(vo{k})" for k in range(len(lines))]
        starts = range(0, len(names), _NAMES_A_COMMAND)
        self._outputs = [" ".join(names[k : k + _NAMES_A_COMMAND]) for k in starts]
        self._is_loaded = False

    def load(self, seed: int) -> None:
        """Write the deck and load it. The same seed gives the same mismatch at every corner."""
        folders = [self._linked(folder) for folder in self._bench.folders(self._corner)]
        deck = [
            "cells",
            *self._includes(),
            *self._conditions(),
            _TOLERANCES,
            *self._cards(),
            ".end\n",
        ]
        (self._folder / "deck.cir").write_text("\n".join(deck), encoding="ascii")
        start = [*_SETTINGS, f"set sourcepath = ( . {' '.join(folders)} )", f"setseed {seed}"]
        self._ngspice.ask(start, self._timeout)
        self._ask(["source deck.cir"], "could not be loaded")
        self._is_loaded = True
        self._ngspice.ask([_NO_TRANSIENT], self._timeout)

    def sweep(self) -> Grid:
        """The outputs of all cells over the bench's grid."""
        points = np.linspace(-1, 1, self._bench.cell.points)
        ranges = []
        for source, span in (("vu", self._axes.input), ("vw", self._axes.weight)):
            step = (span.high - span.low) / (len(points) - 1)
            # Rounding must not lose the last point.
            ranges.append(f"{source} {span.low!r} {span.high + step / 4!r} {step!r}")
        files = [self._folder / f"sweep{k}" for k in range(len(self._outputs))]
        writes = [f"wrdata {f.name} {names}" for f, names in zip(files, self._outputs, strict=True)]
        zeros = self._altered(dict.fromkeys(self._volts, 0.0))
        problem = "did not converge at every point of the grid"
        writes.append("wrdata temperature v(port_t)")
        said = self._ask([*zeros, f"dc {' '.join(ranges)}", *writes, "destroy all"], problem)
        try:
            celsius = np.loadtxt(self._folder / "temperature", ndmin=2)[-1, -1]
            output = np.hstack([np.loadtxt(file, ndmin=2)[:, 1:] for file in files]).T
        except (OSError, ValueError):
            raise self._fault(problem, said) from None
        if output.shape != (len(self._lines), len(points) ** 2) or not np.isfinite(output).all():
            raise self._fault(problem, said)
        self._confirm_temperature(celsius)
        weight, inputs = np.repeat(points, len(points)), np.tile(points, len(points))
        return Grid(range(len(output)), weight, inputs, output)

    def currents(self, weights: Array, inputs: Array, first_cell: int, first_line: int) -> Array:
        """The currents of the cells from `first_cell` on, in A, at these weights and inputs."""
        weight_volts = self._axes.weight.at(weights).tolist()
        input_volts = self._axes.input.at(inputs).tolist()
        volts = {f"vw{k}": each for k, each in enumerate(weight_volts, first_cell)}
        volts |= {f"vu{k}": each for k, each in enumerate(input_volts, first_line)}
        # Without `destroy`, each pass would be slower than the last.
        prints = [f"print {names}" for names in self._outputs]
        problem = "did not converge at a point of training"
        said = self._ask([*self._altered(volts), "op", *prints, "destroy all"], problem)
        found = np.full(len(self._lines), np.nan)
        for match in filter(None, map(_CURRENT.match, said)):
            found[int(match[1])] = float(match[2])
        if not np.isfinite(found).all():
            raise self._fault(problem, said)
        return found[first_cell : first_cell + len(weights)]

    def confirm(self, parameters: Mapping[str, float]) -> None:
        """Refuse to go on unless ngspice has really given the parameters these values."""
        listing = self._ngspice.ask(["listing param"], self._timeout)
        for match in filter(None, map(_PARAMETER.fullmatch, listing)):
            name, used = match[1], float(match[2])
            if not math.isclose(used, parameters.get(name, used), rel_tol=1e-4):
                raise self._overridden(f"{name} = {used:g}", f"{parameters[name]:g}")

    def _confirm_temperature(self, celsius: float) -> None:
        wanted = self._bench.corners[self._corner].temperature
        if wanted is not None and abs(celsius + ZERO_CELSIUS - wanted) > 0.01:
            raise self._overridden(f"{celsius:g} °C", f"{wanted - ZERO_CELSIUS:g} °C")

    def _overridden(self, used: str, wanted: str) -> InputError:
        return InputError(
            f"corner '{self._corner}' did not take effect: ngspice used {used}, and not {wanted}. "
            "Remove what sets it from the netlist, the library's .control block or the .spiceinit"
        )

    def _altered(self, volts: dict[str, float]) -> list[str]:
        changed = {name: v for name, v in volts.items() if self._volts.get(name, 0.0) != v}
        self._volts |= changed
        return [f"alter {name} = {value!r}" for name, value in changed.items()]

    def _ask(self, commands: list[str], problem: str) -> list[str]:
        try:
            said = self._ngspice.ask(commands, self._timeout)
        except EndedError as error:
            # ngspice quits over some faults in a netlist, such as an undefined parameter.
            has_quit = error.status == 0 and not self._is_loaded
            if has_quit or (error.status >= 0 and _has_fault(error.said)):
                raise self._fault(problem, error.said) from None
            raise
        if _has_fault(said):
            raise self._fault(problem, said)
        return said

    def _fault(self, problem: str, said: list[str]) -> InputError:
        cell = self._bench.cell
        where = f" at corner '{self._corner}'" * (len(self._bench.corners) > 1)
        words = quoted(line for line in said if not _CURRENT.match(line))
        for alias, name in self._aliases.items():
            words = words.replace(alias, name)
        hints = () if self._is_loaded else diagnosis.hints(cell.netlist, said)
        heading = f"{cell.netlist}: subcircuit '{cell.subcircuit}' {problem}{where}"
        return InputError("\n".join([heading + words, *hints]))

    def _includes(self) -> Iterator[str]:
        """The cards that bring in the corner's library and the netlist."""
        if library := self._bench.corners[self._corner].library:
            yield self._call(*library)
        reader = CardReader(self._bench.folders(self._corner))
        lines = [
            self._call(reader.target(card), card.arguments[1])
            if card.is_section_call
            else card.written
            for card in reader.netlist(self._bench.cell.netlist)
        ]
        (self._folder / "netlist.file").write_text("\n".join([*lines, ""]), encoding="utf-8")
        self._aliases["netlist.file"] = self._bench.cell.netlist.name
        yield ".include netlist.file"

    def _call(self, library: Path, section: str) -> str:
        if _PLAIN_FILE.fullmatch(library.name):
            return f".lib {self._linked(library.parent)}/{library.name} {section}"
        return f".lib {self._linked(library)} {section}"

    def _linked(self, path: Path) -> str:
        """A plain name for a file or a folder."""
        if path not in self._links:
            name = self._links[path] = f"link{len(self._links)}.path"
            (self._folder / name).symlink_to(path.absolute())
            self._aliases[name] = path.name
        return self._links[path]

    def _conditions(self) -> Iterator[str]:
        """The corner's cards, which come behind the user's files since the last value holds."""
        for name, value in self._bench.parameters(self._corner).items():
            yield f".param {name}={value:.17e}"
        if (temperature := self._bench.corners[self._corner].temperature) is not None:
            yield f".temp {temperature - ZERO_CELSIUS:.12g}"

    def _cards(self) -> Iterator[str]:
        """The cells' cards. Each port's source stands on a common one, which a sweep moves."""
        yield from ("vw port_w 0 0", "vu port_u 0 0", _THERMOMETER, ".save v(port_t)")
        for line in dict.fromkeys(self._lines):
            yield f"vu{line} port_u{line} port_u 0"
        for k, line in enumerate(self._lines):
            yield f"vw{k} port_w{k} port_w 0"
            yield f"vo{k} port_o{k} 0 0"
            yield f"xcell{k} port_w{k} port_u{line} port_o{k} {self._bench.cell.subcircuit}"
            yield f".save i(vo{k})"


def _has_fault(said: list[str]) -> bool:
    return any(map(_FAULT.search, remarks(said)))


@contextmanager
def circuit(
    bench: Bench, corner: str, lines: Sequence[int], seed: int, stop: threading.Event
) -> Iterator[Circuit]:
    """A loaded circuit, which leaves no process and no file behind."""
    with ExitStack() as stack:
        try:
            settings = bench.cell.netlist.with_name(".spiceinit")
            ngspice = stack.enter_context(closing(Ngspice(settings, stop)))
            cells = Circuit(ngspice, bench, corner, lines)
            cells.load(seed)
        except OSError as error:
            raise ResourceError(f"ngspice's working files cannot be written: {error}") from None
        yield cells
