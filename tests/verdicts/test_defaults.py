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


class Misspelt(vs.ArrayModel):
    def multipy(self, state, weights, inputs):
        return 0 * weights @ inputs


def good(changes=None):
    tables = {"run": {"steps": 150, "dies": 40}, "spec.error": 0.05, "task.teacher_std": 0.2}
    return study(tables | (changes or {}), rule="gradient", eta=0.05)


PULSED = {"chip.synapse.range": 2, "chip.synapse.update.pulse.step": 0.01}
UP, PAIR = "chip.synapse.update.pulse.up", "chip.neuron.offset.mismatch"
SIZED = {"chip.neuron.unit": "1V", PAIR: GATES}


@pytest.mark.parametrize(
    ("left_out", "mended"),
    [
        ({"run.hold": "24h", "chip.cost.step_time": "1us"}, {"chip.synapse.leak": 0}),
        (SIZED | {f"{PAIR}.length": 0.1}, {f"{PAIR}.length": 0.15}),
        (PULSED | {UP: {"x": [1e-6, 2e-6], "y": [1.1, 1]}}, {f"{UP}.x": [-2, 2]}),
        ({"chip.array.model": Misspelt()}, {"chip.array.model": None}),
    ],
)
def test_what_a_run_would_leave_out_keeps_it_from_passing(left_out, mended):
    assert vs.die_yield(good(left_out)).decision == "undecided"
    assert vs.die_yield(good(left_out).replace(mended)).decision == "pass"


def test_inputs_beyond_a_measured_surface_keep_it_from_passing(tmp_path):
    run, w, x = np.mgrid[0:1, -1:1:7j, -1:1:7j].reshape(3, -1)
    path, columns = tmp_path / "cell.csv", np.c_[run, w, x, w * x]
    np.savetxt(path, columns, delimiter=",", header="run,weight,input,output", comments="")
    beyond = good(vs.fit_surface(path).changes | {"spec.error": 0.2})
    assert vs.evaluate(beyond).decision == "undecided"
    assert vs.evaluate(beyond.replace({"chip.driver.range": 1})).decision == "pass"


@pytest.mark.parametrize(
    "changes",
    [
        {"sweep.corners": {"typical": {}, "slow": {"chip.neuron.offset": 0.01}}},
        {"chip.hidden": [2], "chip.layers.last.neuron.offset": 0.01},
        {"chip.base": "bare.toml"},
        {"chip.base": "bare.toml", "chip.neuron.offset.noise": 1e-3},
        {"chip.neuron.offset": 0.01, "chip.neuron.offset.noise": 1e-3},
        {"chip.base": "subthreshold-cmos", "chip.synapse.update.offset": "1uV"},
        {"chip.base": "subthreshold-cmos", "chip.neuron.offset": "1mV"},
    ],
    ids=str,
)
def test_a_bare_offset_is_refused_wherever_it_stands(changes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bare.toml").write_text("[chip]\nneuron.offset = 0.01")
    with pytest.raises(vs.InputError, match="mismatch"):
        vs.die_yield(good(changes))


def test_a_bare_offset_stays_so_in_a_file_until_it_is_explained(tmp_path):
    def is_refused(study):
        return any(each.bearing == "ambiguity" for each in findings_of(study))

    good({"chip.neuron.offset": 0.01}).save(path := tmp_path / "study.toml")
    assert is_refused(vs.load(path))
    for part in ("mean", "mismatch"):
        assert not is_refused(vs.load(path, {f"chip.neuron.offset.{part}": 0.01}))
        assert not is_refused(vs.load(path).replace({f"chip.neuron.offset.{part}": 0.01}))
    assert not any(is_refused(good({"chip.base": name})) for name in vs.catalogue())
