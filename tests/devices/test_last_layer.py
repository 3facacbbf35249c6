"""`chip.layers.last`, and changes of depth."""

import numpy as np
import pytest

import vlsi_sim as vs
from tests.studies import study

LAST, LINEAR = "chip.layers.last", {"neuron": {"activation": "linear"}}
TANH = {"chip.hidden": [4], "chip.neuron.activation": "tanh", "run": {"steps": 20, "dies": 2}}


def network(layers, changes=None):
    return study(TANH | {"chip.layers": layers} | (changes or {}), rule="gradient", eta=0.05)


def activations(study):
    return [study.chip.layer(index).neuron.activation for index in range(study.chip.depth)]


@pytest.mark.parametrize("hidden", [[], [4], [4, 4]])
def test_last_is_the_output_layer_at_any_depth(hidden, tmp_path):
    network({"last": LINEAR}).save(path := tmp_path / "study.toml")
    change = {"chip.hidden": hidden}
    for changed in (vs.load(path, change), vs.load(path).replace(change)):
        assert activations(changed) == ["tanh"] * len(hidden) + ["linear"]
        assert changed == network({len(hidden): LINEAR}, change)


@pytest.mark.parametrize("given", [["1"], ["last"], ["1", "last"]])
@pytest.mark.parametrize("name", ["1", "last"])
def test_a_change_reaches_the_last_layer_by_either_name(given, name):
    changed = network(dict.fromkeys(given, LINEAR)).replace(
        {f"chip.layers.{name}.neuron.activation": "relu"}
    )
    assert activations(changed) == ["tanh", "relu"]


def test_a_results_study_takes_last_too(tmp_path):
    path = tmp_path / "study.json"
    path.write_text(network({"0": LINEAR}).model_dump_json())
    assert activations(vs.load(path, {f"{LAST}.neuron.activation": "relu"})) == ["linear", "relu"]


def test_layers_are_inherited_through_every_base_and_lie_under_the_studys(tmp_path):
    (tmp_path / "a.toml").write_text("[chip.layers.last.neuron]\nactivation = 'relu'\ngain = 2")
    (tmp_path / "b.toml").write_text("[chip]\nbase = 'a.toml'")
    base = {"chip.base": tmp_path / "b.toml"}
    assert activations(network({}, base)) == ["tanh", "relu"]
    assert activations(network([], base)) == ["tanh", "tanh"]
    neuron = network({"1": LINEAR}, base).chip.layer(1).neuron
    assert (neuron.activation, neuron.gain.mean) == ("linear", 2)


@pytest.mark.parametrize(("before", "after"), [([4], [4, 4]), ([4, 4], [4]), ([], [4])])
def test_a_change_of_depth_never_moves_a_numbered_last_layer(before, after, tmp_path):
    numbered = network({min(len(before), 1): LINEAR}, {"chip.hidden": before})
    numbered.save(path := tmp_path / "study.toml")
    change = {"chip.hidden": after}
    for ask in (
        lambda: numbered.replace(change),
        lambda: vs.load(path, change),
        lambda: numbered.replace({"sweep.corners": {"deep": change}}).at_corner("deep"),
        lambda: vs.sweep(numbered.replace({"sweep": {"chip.hidden": [before, after]}})),
    ):
        with pytest.raises(vs.InputError, match=LAST):
            ask()
    assert activations(numbered.replace(change | {"chip.layers": {"1": LINEAR}}))[1] == "linear"


def test_a_numbered_last_layer_in_a_base_or_on_an_axis_is_not_moved_either(tmp_path):
    (base := tmp_path / "a.toml").write_text("[chip]\nhidden = [4]\nlayers.1.neuron.gain = 2")
    with pytest.raises(vs.InputError, match=LAST):
        study({"chip.base": base}).replace({"chip.hidden": [4, 4]})
    axes = {"chip.hidden": [[4], [4, 4]], "chip.layers.1.neuron.gain": [1, 2]}
    with pytest.raises(vs.InputError, match=LAST):
        vs.sweep(network({}, {"sweep": axes}))


def test_the_first_layer_and_other_widths_may_change_freely():
    assert activations(network({"0": LINEAR}).replace({"chip.hidden": []})) == ["linear"]
    assert activations(network({"1": LINEAR}).replace({"chip.hidden": [9]})) == ["tanh", "linear"]


def test_a_sweep_and_a_tolerance_take_last_as_they_do_its_number():
    def answers(name):
        path = f"chip.layers.{name}.neuron.offset.mismatch"
        given = network({name: LINEAR}, {f"chip.layers.{name}.neuron.unit": "1V", path: "10mV"})
        swept = vs.sweep(given.replace({"sweep": {path: [0.1, 1]}}), threads=1)
        judged = given.replace({"spec.error": 2.0, "run.dies": 20})
        limit = vs.tolerance(judged, path, target_yield=0.5)
        assert "V" in str(limit)
        return [*swept["residual"].values, limit.value]

    np.testing.assert_array_equal(answers("last"), answers("1"))


def test_a_search_knows_that_a_corner_sets_its_field_under_the_other_name():
    corners = {"typical": {}, "slow": {"chip.layers.1.neuron.offset.mismatch": 0.1}}
    path = f"{LAST}.neuron.offset.mismatch"
    given = network({}, {path: 0.01, "spec.error": 1, "run.dies": 40, "sweep.corners": corners})
    with pytest.raises(vs.InputError, match="corner 'slow'"):
        vs.tolerance(given, path)
    with pytest.raises(vs.InputError, match="corner 'slow'"):
        vs.size(given.replace({"size": {"vary": {path: [0.001, 0.1]}}}))
