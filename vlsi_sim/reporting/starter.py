"""The commented studies that `init` writes."""

import re
import tomllib
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from vlsi_sim.devices.schema.refusal import explain
from vlsi_sim.errors import InputError, brief, suggest
from vlsi_sim.study import Study
from vlsi_sim.study.editing import as_toml, document, relative_to, with_bare_means, with_changes

USES = {
    "signoff": "σ for a noisy comparator, and the yield over corners",
    "capacitor": "a storage capacitor for a hold, over temperature",
    "sizing": "the least transistors that meet the yield",
    "crossbar": "rules compared on pulsed cells with wires",
    "data": "a network on a data set",
    "bench": "the bench file for a multiplier's netlist",
    "netlist": "a chip of those multipliers",
}
_NETWORK = """\
# The ideal chip that does what a trained network does: {outline}.
# Add [task] with your data, give the chip its imperfections, and run:
#   vlsi-sim simulate study.toml
# To let the dies learn, give run.steps, and the loss that the network was trained with.

"""


def starter(changes: Mapping[str, Any], use: str | None = None) -> tuple[str, dict[str, Any]]:
    """The text and the tables of a study to start from.

    With changes, the comments follow as a list of what can be set.
    """
    if use is not None and use not in USES:
        raise InputError(f"--for {brief(use)}: no such start. {suggest(use, USES)}")
    name = f"starter_{use}.toml" if use else "starter.toml"
    text = (resources.files("vlsi_sim.reporting.templates") / name).read_text(encoding="utf-8")
    tables = with_changes(_without_empty_tables(tomllib.loads(text)), changes)
    if changes:
        if use != "bench":  # Its netlist may not exist yet, and `characterise` checks it.
            _check(tables)
        header, examples = text.split("\n\n", 1)
        comments = (line if line.startswith("#") else f"# {line}" for line in examples.splitlines())
        header = header.replace("Remove the # from a line", "Copy a line from the list at the end")
        text = "\n".join([header, "", as_toml(tables), *map(str.rstrip, comments), ""])
    return text, tables


def network_starter(
    study: Study, folder: Path, weights: str | None = None
) -> tuple[str, dict[str, Any]]:
    """The text and tables of a network's study for this folder, which may name its `weights`."""
    tables = with_bare_means(document(study, relative_to(folder)))
    tables["run"]["initial_weights"] = weights or tables["run"]["initial_weights"]
    # A list of numbers takes one line, since a mask or a curve has thousands.
    text = re.sub(r"\[([-+.,e\d\s]+),\s*\]", _on_one_line, as_toml(tables))
    return _NETWORK.format(outline=study.chip.shapes.outline) + text, tables


def _on_one_line(numbers: re.Match[str]) -> str:
    return f"[{' '.join(numbers[1].split())}]"


def first_command(text: str, file: str) -> str:
    """The first command that a start's header suggests, for the file that it was written to."""
    program, command, _, *options = re.findall(r"^#   (vlsi-sim .*)", text, re.M)[0].split()
    return " ".join([program, command, file, *options])


def _check(tables: dict[str, Any]) -> None:
    try:
        Study.model_validate(tables)
    except ValidationError as error:
        raise InputError(explain(error)) from None


def _without_empty_tables(tables: dict[str, Any]) -> dict[str, Any]:
    """The tables without the empty ones, except that a corner that changes nothing stays."""
    return {
        name: _without_empty_tables(value) if isinstance(value, dict) and name != "sweep" else value
        for name, value in tables.items()
        if value != {}
    }
