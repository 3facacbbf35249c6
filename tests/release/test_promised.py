"""All that `promised.toml` lists is still there, unless it is withdrawn in the changelog."""

import inspect
import json
import shutil
import tomllib
from importlib import import_module
from itertools import takewhile
from operator import attrgetter
from pathlib import Path

import pytest
import typer

import vlsi_sim as vs
from tests.release.record import write_measurements
from tests.release.usage import MAKERS, NEED_NGSPICE
from vlsi_sim import tables
from vlsi_sim.cli.app import app

HERE = Path(__file__).parent
PROMISED = tomllib.loads((HERE / "promised.toml").read_text("utf-8"))
WITHDRAWN = PROMISED["withdrawn"]


def listed(section, owner):
    names = PROMISED[section].get(owner, "").split()
    if owner in PROMISED["every_result"]["classes"].split():
        names += PROMISED["every_result"].get(section, "").split()
    return names


def lost(owner, names, is_there, joint="."):
    kept = (name for name in names if f"{owner}{joint}{name}" not in WITHDRAWN)
    return [f"{owner}{joint}{name}" for name in kept if not is_there(name)]


def has_key(document, path):
    """A list stands for its first entry."""
    for key in path.split("."):
        document = document[0] if isinstance(document, list) and document else document
        if not isinstance(document, dict) or key not in document:
            return False
        document = document[key]
    return True


def accepts(function, promised):
    """Whether it takes the least call and the fullest, each by position and by keyword."""
    words = promised.replace(",", " ").split()
    ordered = takewhile(lambda word: not word.startswith("*"), words)
    positions = [word.rstrip("=") for word in ordered]
    keywords = {word.rstrip("="): None for word in words[len(positions) :] if word[0] != "*"}
    parameters = inspect.signature(function).parameters
    signature = inspect.Signature([parameters[name] for name in parameters if name != "self"])
    try:
        signature.bind(**{word: None for word in words if word.isidentifier()})
        signature.bind(**dict.fromkeys(positions), **keywords)
        bound = signature.bind(*positions, **keywords).arguments
    except TypeError:
        return False
    return all(bound.get(name) == name for name in positions)


def test_the_changelog_names_each_break():
    changelog = (HERE.parents[1] / "CHANGELOG.md").read_text("utf-8")
    assert [name for name in WITHDRAWN if f"`{name}`" not in changelog] == []


@pytest.mark.parametrize("name", PROMISED["imports"])
def test_imports(name):
    module = import_module(name)
    assert not lost(name, listed("imports", name), lambda each: hasattr(module, each))


def test_parameters():
    def is_kept(name):
        return accepts(attrgetter(name)(vs), PROMISED["calls"][name])

    assert not lost("", PROMISED["calls"], is_kept, joint="")


@pytest.mark.parametrize(
    ("changed", "is_kept"),
    [
        (lambda study, steps=1, *, threads=None, more=0: None, True),
        (lambda study, steps=1, threads=None: None, True),
        (lambda study, steps=1: None, False),
        (lambda study, steps, *, threads=None: None, False),
        (lambda design, steps=1, *, threads=None: None, False),
        (lambda study, more=0, steps=1, *, threads=None: None, False),
        (lambda study, /, steps=1, *, threads=None: None, False),
    ],
)
def test_a_break_of_a_call_is_told_from_an_addition(changed, is_kept):
    assert accepts(changed, "study, steps=, *, threads=") == is_kept


@pytest.mark.parametrize("name", sorted({*PROMISED["fields"], *PROMISED["attributes"]} - {*MAKERS}))
def test_a_table_of_a_study(name):
    kind = getattr(vs, name, None) or getattr(tables, name)
    fields = inspect.signature(kind).parameters
    assert not lost(name, listed("fields", name), fields.__contains__)
    assert not lost(name, listed("attributes", name), dir(kind).__contains__)


@pytest.mark.parametrize("name", MAKERS)
def test_a_result(name, tmp_path, monkeypatch):
    if name in NEED_NGSPICE and not shutil.which("ngspice"):
        pytest.skip("needs ngspice")
    monkeypatch.chdir(tmp_path)
    write_measurements()
    result, keys = MAKERS[name](), listed("keys", name)
    attributes = listed("attributes", name) + [key for key in keys if "." not in key]
    assert not lost(name, attributes, lambda each: hasattr(result, each))
    if keys:
        document = json.loads(result.to_json())
        assert not lost(name, keys, lambda key: has_key(document, key))
    if variables := listed("variables", name):
        data = result if name == "SweepResult" else result.data
        assert not lost(name, variables, data.variables.__contains__)


@pytest.mark.parametrize("name", PROMISED["commands"])
def test_a_command(name):
    command = typer.main.get_command(app)
    for word in name.split():
        command = command.commands[word]
    flags = {flag for each in command.params for flag in each.opts + each.secondary_opts}
    assert not lost(name, listed("commands", name), flags.__contains__, joint=" ")
