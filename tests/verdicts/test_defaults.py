"""Where a study leaves something open, the worse case counts."""

import numpy as np
import pytest

import vlsi_sim as vs
from tests.studies import study
from vlsi_sim.checks.concerns import findings_of
from vlsi_sim.study.costs import chip_area

CELL = "chip.synapse.capacitor"
GATES = {"process": "sky130", "device": "nmos", "width": 20, "length": 2, "gm_id": 10}


def cmos(changes):
    return study({"chip.base": "subthreshold-cmos"} | changes, rule="gradient", eta=0.02)


@pytest.mark.parametrize(("kelvin", "factor"), [(233, 1), (300, 1), (310, 2), (400, 2**10)])
def test_a_leakage_without_its_temperature_grows_when_hot_and_never_falls(kelvin, factor):
    drift = cmos({f"{CELL}.temperature": kelvin}).chip.synapse.drift.mean
    assert drift == pytest.approx(factor * cmos({}).chip.synapse.drift.mean)
    stated = cmos({f"{CELL}.temperature": kelvin, f"{CELL}.leakage_temperature": kelvin})
    assert stated.chip.synapse.drift.mean == pytest.approx(drift / factor)


def test_a_chip_that_holds_its_weights_only_when_cool_fails():
    run, spec = {"steps": 1500, "dies": 40, "hold": "10ms"}, {"error": 0.005, "weights": "frozen"}
    cool = cmos({"run": run, "spec": spec})
    hot = cool.replace({"sweep.corners": {"room": {}, "hot": {f"{CELL}.temperature": "125°C"}}})
    assert vs.die_yield(cool).decision == "pass"
    assert vs.die_yield(hot).passed == 0
    assert vs.evaluate(hot).decision == "fail"


@pytest.mark.parametrize(("factor", "area"), [(None, 984), (0.1, 984), (2, 1944)])
def test_gates_count_at_least_once(factor, area):
    cost = {"cell_area": 2, "layout_factor": factor}
    large = study({"chip.synapse.gain.mismatch": GATES, "chip.cost": cost}, rule="gradient")
    assert chip_area(large) == area
    assert vs.predict(large.replace({"spec": {"area": 50}})).decision == "fail"


def test_bare_gates_are_not_the_whole_area():
    with pytest.raises(vs.InputError, match="cell_area"):
        vs.predict(study({"chip.synapse.gain.mismatch": GATES, "spec.area": 1000}))


def test_a_pixel_that_hardly_ever_changes_is_no_cause_to_rescale():
    def found(x):
        data = {"task.data": (x, np.arange(len(x)) % 3)}
        return findings_of(study(data, inputs=x.shape[1], rule="gradient"))

    pixels = np.random.default_rng(0).uniform(size=(600, 16)) ** 4
    pixels[:, 0], pixels[::50, 0] = 0, 1 / 255
    standard = (pixels - pixels.mean()) / pixels.std()
    assert not found(standard)
    assert found(standard / 10 + 10)
