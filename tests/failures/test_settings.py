"""The kits' least sizes, temperatures, and settings that change nothing."""

import itertools
import json
import random

import pytest

import vlsi_sim as vs
from vlsi_sim.analysis.signoff.imperfections import imperfections, without
from vlsi_sim.checks.concerns import findings_of
from vlsi_sim.findings import messages
from vlsi_sim.search.parameter import parameter_of

PAIR, CELL = "chip.neuron.offset.mismatch", "chip.synapse.capacitor"


def test_a_search_stops_at_the_kits_least_width(run):
    line = f"tolerance area_ignores_size.toml --vary {PAIR}.width --set spec.error=0.1"
    words = " ".join(run(f"{line} --set run.dies=40").stdout.split())
    assert f"stopped at the process kit's least width: even {PAIR}.width = 0.36 µm" in words


@pytest.mark.parametrize(("given", "least"), [(4, 0.15), ("4um", 0.15e-6), (0.01, 0.15)])
def test_no_search_proposes_a_size_under_the_least(given, least, cases):
    length = parameter_of(
        vs.load("area_ignores_size.toml", {f"{PAIR}.length": given}), f"{PAIR}.length"
    )
    assert min([length.start, *length.outward(length.start, "down")]) == least


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("area_ignores_size", {f"{PAIR}.width": 0.3}, "under the least that sky130 has, 0.36 µm"),
        (
            "area_ignores_size",
            {f"{PAIR}.a_voff": 5, f"{PAIR}.process": None, f"{PAIR}.a_vt": 4, f"{PAIR}.gm_id": 5},
            "a_voff has no effect",
        ),
        ("reram_hold", {}, "nothing in this chip ages"),
        ("capacitor_no_leak", {"run.hold": "24h"}, "nothing in this chip ages"),
        ("capacitor_no_leak", {f"{CELL}.leakage_spread": 0.3}, "without `leakage`"),
        ("capacitor_no_leak", {f"{CELL}.leakage_temperature": 300}, "without `leakage`"),
        ("capacitor_no_leak", {f"{CELL}.leakage_doubling": 8}, "without `leakage`"),
        (
            "capacitor_leak",
            {"run.initial_std": 1, "run.initial_weights": [[0] * 4] * 3},
            "initial_std has no effect",
        ),
    ],
)
def test_a_setting_that_misleads_draws_a_warning(name, changes, words, cases):
    assert words in " ".join(messages(findings_of(vs.load(f"{name}.toml", changes))))
    assert words not in " ".join(messages(findings_of(vs.load(f"{name}.toml", {"run.hold": 0}))))


def test_a_chip_that_ages_may_be_held(cases):
    assert not messages(findings_of(vs.load("capacitor_leak.toml", {"run.hold": "24h"})))


@pytest.mark.parametrize("hot", ["85°C", "85C", "85 °C", "358.15K", 358.15])
@pytest.mark.parametrize(("doubling", "factor"), [({}, 2**6), ({"leakage_doubling": "20°C"}, 8)])
def test_leakage_follows_the_temperature(hot, doubling, factor, cases):
    given = vs.load("capacitor_leak.toml")
    cell = {"temperature": hot, "leakage_temperature": "25C"} | doubling
    study = given.replace({f"{CELL}.{name}": value for name, value in cell.items()})
    drift = study.chip.synapse.drift.mean
    assert drift == pytest.approx(factor * given.chip.synapse.drift.mean, rel=1e-12)
    thermal = [each for each in imperfections(study) if each.path == f"{CELL}.temperature"]
    quiet = without(study, thermal).chip.synapse
    assert (quiet.update.offset.noise, quiet.drift.mean) == (0, drift)


@pytest.mark.parametrize(
    "cell", [{"temperature": "-300C"}, {"leakage_temperature": "0K", "leakage_doubling": 1e-3}]
)
def test_an_impossible_temperature_is_refused(cell, cases):
    with pytest.raises(vs.InputError, match="temperature"):
        vs.load("capacitor_leak.toml", {f"{CELL}.{name}": value for name, value in cell.items()})


def test_a_share_may_be_a_percentage(cases):
    study = vs.load("capacitor_leak.toml", {"spec.accuracy": "95%", "chip.synapse.stuck": "0.7 %"})
    assert (study.spec.accuracy, study.chip.synapse.stuck) == (0.95, 0.007)


def test_a_function_that_is_random_or_has_a_state_is_refused(cases):
    calls, study = itertools.count(), vs.load("capacitor_leak.toml")
    for function in (lambda w: 2 + w + random.random(), lambda w: 1 + 1e-9 * next(calls)):
        for changes in (
            {"chip.neuron.activation": function},
            {"chip.synapse.update.pulse": {"step": 0.1, "up": function}},
        ):
            with pytest.raises(vs.InputError, match=r"`noise`.*`ArrayModel`"):
                study.replace(changes)


def test_tuning_a_chip_whose_error_overflows_gives_an_answer(run):
    result = run("tune tune_overflow.toml --json")
    assert json.loads(result.stdout)["warnings"]
