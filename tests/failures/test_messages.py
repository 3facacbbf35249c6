"""Errors read alike wherever they arise, and users' text stays text in a terminal."""

import pickle

import pydantic
import pytest

import vlsi_sim as vs
from tests.studies import study

NAME = "\x1b[31mred\x1b]0;x\x07\r\x9b"
SHOWN = r"\x1b[31mred\x1b]0;x\x07\r\x9b"


def is_text(text):
    return SHOWN in text and not set(text) & set("\x1b\x07\r\x9b")


def test_a_corners_name_and_a_files_stay_text(run, tmp_path, capsys, monkeypatch):
    corners = {"typical": {}, NAME: {"chip.neuron.offset.mismatch": 0.06}}
    changes = {"run": {"steps": 60, "dies": 40}, "spec.error": 0.01, "sweep.corners": corners}
    cornered = study(changes, rule="gradient", eta=0.1)
    cornered.save(path := tmp_path / "escape.toml")
    assert is_text(run(f"yield {path}", 1).stdout)
    assert is_text(repr(vs.die_yield(cornered)))
    with pytest.raises(vs.InputError) as caught:
        vs.load(f"{NAME}.toml")
    assert is_text(str(caught.value))
    assert r"\x1b" in run("predict a\x1bb.toml", 2).stderr
    monkeypatch.setattr("vlsi_sim.reporting.progress.PATIENCE_SECONDS", 0)
    vs.ProgressBar()(NAME, 0.5)
    assert is_text(capsys.readouterr().err)


@pytest.mark.parametrize(
    "fields", [{"inputs": -1}, {"inputs": 1, "bais": True}, {"inputs": 1, "neuron": {"bits": 3}}]
)
def test_a_constructor_refuses_as_replace_does(fields):
    with pytest.raises(vs.InputError) as replaced:
        study({"chip": {"outputs": 1} | fields})
    with pytest.raises(vs.InputError) as built:
        vs.Chip(outputs=1, **fields)
    assert f"chip.{built.value}" == str(replaced.value)
    assert isinstance(built.value, pydantic.ValidationError)
    assert built.value.error_count() == 1
    assert str(pickle.loads(pickle.dumps(built.value))) == str(built.value)  # As from a worker.


def test_every_public_table_refuses_with_an_input_error():
    kinds = [getattr(vs, name) for name in vs.__all__]
    tables = [k for k in kinds if isinstance(k, type) and issubclass(k, pydantic.BaseModel)]
    assert len(tables) > 20
    for kind in tables:
        with pytest.raises(vs.InputError, match="nonsense"):
            kind(nonsense=1)
