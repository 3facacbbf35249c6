"""Python functions as pulse responses and activations."""

import copy
import math
import pickle

import pytest

from tests.studies import study
from vlsi_sim.devices import Curve, Pulse
from vlsi_sim.errors import InputError
from vlsi_sim.study import load

PULSE = "chip.synapse.update.pulse"


def pulsed(limit, changes=None, kind=dict):
    pulse = kind(step=0.01, up=lambda w: math.exp(-w))
    return study({"chip.synapse.range": limit, PULSE: pulse} | (changes or {}))


@pytest.mark.parametrize("kind", [dict, Pulse])
@pytest.mark.parametrize("chip", [{}, {"chip.base": "ideal"}, {"chip.layers.0.neuron.gain": 2}])
def test_a_response_follows_the_range_and_survives_files_and_pickles(chip, kind, tmp_path):
    widened = copy.deepcopy(pulsed(0.2, chip, kind)).replace({"chip.synapse.range": 3})
    up = widened.chip.layer(0).synapse.update.pulse.up
    assert (up.x[0], up.x[-1], up.y[0]) == (-3, 3, math.exp(3))
    widened.save(tmp_path / "study.json")
    twins = pulsed(3, chip), load(tmp_path / "study.json"), pickle.loads(pickle.dumps(widened))
    assert {widened} == set(twins)
    assert widened.replace({"chip.synapse.range": 1}) == pulsed(1, chip)


@pytest.mark.parametrize("own", [{}, {f"chip.layers.1.{PULSE[5:]}.up": math.exp}])
def test_a_layer_tabulates_over_its_own_range(own, tmp_path):
    deep = pulsed(0.2, {"chip.hidden": [3]} | own).replace({"chip.layers.1.synapse.range": 3})
    assert [layer.synapse.update.pulse.up.x[-1] for layer in deep.chip.layers] == [0.2, 3]
    deep.save(tmp_path / "study.json")
    assert load(tmp_path / "study.json") == deep
    if not own:
        changed = deep.replace({f"{PULSE}.up": math.cosh})
        assert changed.chip.layers[1].synapse.update.pulse.up.y[-1] == math.cosh(3)
        assert deep.replace({PULSE: "none"}).chip.layers[1].synapse.update.pulse is None


def test_a_curve_keeps_the_span_that_it_was_given():
    curve = Curve.of(math.exp, -2, 2, 5)
    assert pulsed(1, {f"{PULSE}.up": curve}).chip.synapse.update.pulse.up == curve


@pytest.mark.parametrize(
    "path", [f"{PULSE}.down", "chip.neuron.activation", "chip.layers.0.neuron.activation"]
)
@pytest.mark.parametrize(
    ("function", "problem"),
    [
        (lambda x: math.nan if x == 0.5 else 1, "gives nan for the argument 0.5"),
        (lambda x: None if x == 0.5 else 1, "gives None for the argument 0.5"),
        (lambda x: 1 / (x - 0.5), "raises ZeroDivisionError .* for the argument 0.5"),
    ],
)
def test_a_failing_function_is_refused_by_field_and_argument(path, function, problem):
    with pytest.raises(InputError, match=f"^{path} = .*: the function {problem}"):
        pulsed(1, {path: function})
