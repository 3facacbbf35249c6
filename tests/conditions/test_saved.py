"""A study that is saved, or recorded in a result, means at every corner what was run."""

import json
import pickle

import numpy as np
import pytest

import vlsi_sim as vs
from tests.conditions.test_moves import HEAT, SHIFT, SHIFTED, WARMING, chip

pytestmark = pytest.mark.filterwarnings("ignore::vlsi_sim.StudyWarning")

LAYERED = {"chip.layers.0.synapse.gain.mismatch": 0.01}
IN_VOLTS = {"chip.neuron.unit": "1V", SHIFT: "20mV"}
CAPACITOR = {"capacitance": "1pF", "swing": "1V", "leakage": "1fA", "temperature": 300}
ON_A_CAPACITOR = {"chip.synapse.range": 4, "chip.cost.step_time": "1us"}
DESIGNS = {
    "plain": ({}, {SHIFT: 0.2}),
    "layers": (LAYERED, {SHIFT: 0.2}),
    "volts": (IN_VOLTS, {"chip.neuron.unit": "0.1V"}),
    "a term": ({"chip.synapse.gain": 0.9}, {HEAT: 0.1}),
    "a bare mean": ({"chip.neuron.offset.mismatch": 0.1}, {"chip.neuron.offset": 0.2}),
    "a new table": (ON_A_CAPACITOR, {"chip.synapse.capacitor": CAPACITOR}),
    "a capacitor": (
        ON_A_CAPACITOR | LAYERED | {"chip.synapse.capacitor": CAPACITOR},
        {"chip.synapse.capacitor.temperature": 340},
    ),
    "the last layer": (
        {"chip.layers.0.neuron.gain": 2, "chip.layers.last.neuron.gain": 3},
        {"chip.layers.0.neuron.gain": 4},
    ),
    "a base": ({}, {"chip.base": "ideal"}),
    "the rule": ({"spec.trained_at": "hot"}, {"learner.eta": 0.01, "run.steps": 10}),
}


def saved(study, folder):
    study.save(folder / "study.toml")
    return vs.load(folder / "study.toml")


def recorded(study, _=None):
    return vs.Study.model_validate(json.loads(vs.predict(study).to_json())["study"])


def circuits(study):
    layers = study.chip.layer(0)
    return layers.neuron, layers.synapse, study.learner, study.run


@pytest.mark.parametrize("trained_at", [None, "room"])
@pytest.mark.parametrize("own", [{}, LAYERED], ids=["plain", "layers"])
def test_a_corner_that_fails_on_moved_weights_fails_again(own, trained_at, tmp_path):
    hot = chip(own | {"spec.error": 0.01, "spec.trained_at": trained_at}).at_corner("hot")
    run = vs.simulate(hot)
    run.save(tmp_path / "run.nc")
    in_the_file = vs.Study.model_validate_json(vs.load_result(tmp_path / "run.nc").attrs["study"])
    for study in (in_the_file, saved(run.study, tmp_path)):
        again = vs.simulate(study)
        assert (run.decision, again.decision) == ("fail", "fail")
        assert again.judged()[0] == pytest.approx(SHIFTED)


def test_a_recorded_run_through_conditions_still_meets_them():
    run = vs.simulate(chip(LAYERED | {"run.conditions": [[800, "room"], [801, "hot"]]}))
    again = vs.simulate(vs.Study.model_validate(run.to_dict()["study"]))
    assert again.worst_error == run.worst_error > 1e-4


@pytest.mark.sampled
@pytest.mark.parametrize("stored", [saved, recorded])
@pytest.mark.parametrize(("own", "hot"), DESIGNS.values(), ids=DESIGNS)
def test_each_corner_is_reached_from_any_that_was_stored(own, hot, stored, tmp_path):
    whole = chip(own, {"room": {}, "hot": hot, "cold": {"chip.neuron.gain": 0.5}})
    for start in (whole, whole.at_corner("hot"), whole.at_corner("cold")):
        opened = stored(start, tmp_path)
        for name, changes in whole.sweep.corners:
            if not (start.learns_elsewhere and name in dict(start.sweep.corners)):
                assert circuits(opened.visit(name)) == circuits(whole.replace(changes))


def test_a_saved_corner_keeps_the_eta_of_all(tmp_path):
    corners = {"typical": {}, "strong": {"chip.readout.gain": 4}}
    whole = chip({"learner.eta": None}, corners, rule="node")
    opened = saved(whole.at_corner("typical"), tmp_path)
    assert vs.predict(opened).eta == pytest.approx(vs.predict(whole).eta_fastest / 4)


def test_studies_at_a_corner_are_equal_only_if_their_other_corners_are(tmp_path):
    one, other = (chip({}, WARMING | {"room": {SHIFT: by}}).at_corner("hot") for by in (0.0, 0.1))
    assert one != other
    assert one == saved(one, tmp_path) == recorded(one) == pickle.loads(pickle.dumps(one))


def test_a_change_reaches_the_other_corners_unless_one_sets_that_field():
    hot = chip({"spec.error": 1}).at_corner("hot").replace({SHIFT: 0.3, "chip.neuron.gain": 2})
    assert (hot.origin.chip.neuron.offset.mean, hot.origin.chip.neuron.gain.mean) == (0, 2)


def test_a_tolerance_of_a_term_is_saved_with_its_size_where_the_dies_train(tmp_path):
    corners = {"room": {HEAT: 0.02}, "hot": {HEAT: 0.04}}
    hot = chip({"spec.error": 0.01, "run.steps": 200, "run.dies": 20}, corners).at_corner("hot")
    limit = vs.tolerance(hot, "terms.heat", 0.5).study
    assert saved(limit, tmp_path).origin == limit.origin != hot.origin


def test_a_sweep_at_one_corner_gives_its_row_of_the_whole_again(tmp_path):
    whole = chip({"spec.error": 0.1, "sweep.chip.neuron.gain": [1, 2], "run.dies": 40})
    vs.sweep(whole.at_corner("hot"), out=tmp_path / "hot.nc")
    again = vs.sweep(vs.load_sweep(tmp_path / "hot.nc").study)
    assert again["outcome"].values.tolist() == [["pass", "fail"]]
    assert vs.sweep(whole)["outcome"].sel(corner="hot").values.tolist() == ["pass", "fail"]


@pytest.mark.parametrize("table", [{"run.seed": [0]}, vs.Sweep(**{"run.seed": [0]}), {}, None])
def test_a_new_sweep_leaves_a_study_at_its_corner(table, tmp_path):
    hot = chip({"spec.error": 0.01, "run.dies": 40}).at_corner("hot")
    hot.save(tmp_path / "hot.toml")
    for study in (hot.replace({"sweep": table}), vs.load(tmp_path / "hot.toml", {"sweep": table})):
        assert (vs.die_yield(study).decision, vs.sweep(study).decision) == ("fail", "fail")
    assert vs.load(tmp_path / "hot.toml", {"sweep.corners": WARMING}).origin is None


@pytest.mark.parametrize(
    "asked",
    [
        lambda study: study.at_corner("hot"),
        lambda study: study.replace({"spec.trained_at": "hot"}).at_corner("room"),
        lambda study: vs.simulate(study.replace({"run.conditions": [[8, "room"], [9, "hot"]]})),
    ],
    ids=["alone", "where the dies train", "on the way"],
)
def test_a_corner_that_reaches_no_layer_is_refused_wherever_dies_meet_it(asked):
    with pytest.raises(vs.InputError, match=r"every layer overrides.*'hot'"):
        asked(chip({"spec.error": 0.01, "chip.layers.0.neuron.offset.mean": 0}))


def test_a_later_change_to_a_layer_cannot_hide_the_way_from_the_training_corner():
    hot = chip({"spec.error": 0.01}).at_corner("hot")
    with pytest.raises(vs.InputError, match="every layer overrides"):
        vs.simulate(hot.replace({"chip.layers.0.neuron.offset.mean": 0.2}))


def test_a_run_needs_no_eta_of_its_own_if_each_corner_on_its_way_has_one():
    corners = {"room": {"learner.eta": 0.001}, "hot": {"learner.eta": 0.002}}
    way = {"run.conditions": [[0, "room"], [20, "hot"]], "run.steps": 40}
    left_out, idle = (vs.simulate(chip(way | {"learner.eta": e}, corners)) for e in (None, 0.1))
    assert left_out.residual == idle.residual


def test_a_record_is_not_refused_for_a_change_to_the_chip_that_its_layers_spell_out():
    own = IN_VOLTS | {"chip.layers.0.neuron.offset.mean": 0, "spec.error": 0.01}
    whole = chip(own, {"room": {}, "hot": {"chip.neuron.unit": "0.1V", HEAT: 0.2}})
    assert vs.die_yield(recorded(whole)).corners == vs.die_yield(whole).corners


@pytest.mark.parametrize("own", [{}, LAYERED], ids=["plain", "layers"])
def test_a_record_names_the_file_of_a_corners_array(own, tmp_path):
    np.save(file := tmp_path / "gains.npy", np.full((3, chip().chip.inputs + 1), 0.987654))
    hot = {"chip.neuron.unit": "0.1V", "chip.synapse.gain": file}
    whole = chip(IN_VOLTS | own, {"room": {}, "hot": hot})
    assert "0.987654" not in vs.predict(whole).to_json()
    assert circuits(recorded(whole).visit("hot")) == circuits(whole.replace(hot))


def test_a_corner_is_judged_on_the_weights_that_are_the_worse_there():
    """At `slow` a die is still on its way, and at `hot` only moved weights fail."""
    corners = {"room": {}, "slow": {"chip.synapse.update.gain": 0.1}, "hot": {SHIFT: 0.2}}
    whole = chip({"spec.error": 0.01, "run.dies": 40, "run.steps": 520}, corners)
    counted, alone = vs.die_yield(whole), vs.die_yield(whole.at_corner("slow"))
    assert (counted.weights, alone.weights) == ("frozen", "learning")
    assert counted.by_corner["slow"].fraction == alone.fraction < alone.frozen_fraction
