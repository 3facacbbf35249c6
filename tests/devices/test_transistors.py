"""Pelgrom's law, against figures worked out by hand from the kits' coefficients."""

import csv

import numpy as np
import pytest
from typer.testing import CliRunner

import vlsi_sim as vs
from tests.fitting.support import published
from vlsi_sim.cli.app import app
from vlsi_sim.devices import Transistors
from vlsi_sim.devices.processes import PROCESSES
from vlsi_sim.study import Study, load
from vlsi_sim.study.physical import as_written

BARE = Study(chip={"inputs": 3, "outputs": 2}, learner={"rule": "node"})
NFET = {"process": "sky130", "device": "nmos", "width": 2, "length": 1}
PLAIN = {"a_vt": 3.356, "width": 2, "length": 1}
WIDTH = "chip.neuron.offset.mismatch.width"
PAIR = """
[chip]
inputs = 3
outputs = 2
neuron.full_scale = "0.5V"
neuron.offset.mismatch = { process = "sky130", device = "nfet_01v8", width = 2, length = "1um" }
"""
WORST = 1e-3 * np.hypot(3.356, 0.88 * 7) / 0.5
"""That pair's offset at a gm/Id of 20, normalised."""
NO_GM_ID = """
[chip]
inputs = 1
outputs = 1
neuron.full_scale = "0.5V"
neuron.offset.mismatch = { process = "sky130", device = "nmos", width = 2, length = 2 }

[learner]
rule = "gradient"

[task]
teacher_weights = [[[1.0]]]

[run]
initial_weights = [[[1.0]]]
steps = 0
dies = 2000

[spec]
rms = "5.2mV"
"""


# Each has an effective area of 2 µm², which cancels the √2 of a pair.
@pytest.mark.parametrize(
    ("process", "device", "width", "length", "millivolts", "percent"),
    [
        ("sky130", "nmos", 2, 1, np.hypot(3.356, 0.38 * 7), 0.344),
        ("sky130", "pfet_01v8", "4um", "500nm", np.hypot(5.856, 6.8 * 0.444), 0.444),
        ("GF180MCU", "nmos", 1.9, 1.15, 7.148 / 2**0.5, 0.496),
        ("gf180mcu", "pmos_3p3", 3.9, 0.65, 6.66 / 2**0.5, 0.2),
        ("sg13g2", "nmos", "2u", "1u", 3.9, np.hypot(0.5, 0.4)),
        ("sg13g2", "pmos", 1, 2, 2.2, np.hypot(0.33, 2**0.5 * np.hypot(0.4, 0.1))),
    ],
)
def test_the_kits(process, device, width, length, millivolts, percent):
    size = {"process": process, "device": device, "width": width, "length": length}
    mirror = np.hypot(5 * millivolts / 1e3, percent / 100)
    assert Transistors(**size, gm_id=5).mirror_spread() == pytest.approx(mirror, rel=1e-3)


@pytest.mark.parametrize("process", PROCESSES)
@pytest.mark.parametrize("device", ["nmos", "pmos"])
@pytest.mark.parametrize("weak_inversion", [None, True, False])
@pytest.mark.parametrize("length", [0.3, 4])
def test_a_pair_without_a_bias_is_taken_at_its_worst(process, device, weak_inversion, length):
    pair = {"process": process, "device": device, "width": 10, "length": length}
    pair["weak_inversion"] = weak_inversion
    offsets = [Transistors(**pair, gm_id=each).pair_offset() for each in np.linspace(5, 20, 31)]
    assert Transistors(**pair).pair_offset() == pytest.approx(max(offsets))


# A mirror's spread at a gm/Id of 5, 10, 15 and 20, from the sensitivities of the model cards of
# google/skywater-pdk-libs-sky130_fd_pr @ f62031a in ngspice.
@pytest.mark.parametrize(
    ("device", "width", "length", "spreads"),
    [
        ("nmos", 2, 2, [0.0156, 0.0355, 0.0633, 0.0984]),
        ("nmos", 10, 4, [0.0091, 0.0186, 0.0294, 0.0418]),
        ("pmos", 2, 2, [0.0239, 0.0455, 0.0678, 0.0940]),
        ("pmos", 4, 0.3, [0.0567, 0.1087, 0.1596, 0.2175]),
    ],
)
def test_sky130_spreads_as_the_kits_models_do(device, width, length, spreads):
    size = {"process": "sky130", "device": device, "width": width, "length": length}
    for gm_id, spread in zip([5, 10, 15, 20], spreads, strict=True):
        usual, weak, strong = (
            Transistors(**size, gm_id=gm_id, weak_inversion=each).mirror_spread()
            for each in (None, True, False)
        )
        assert strong == pytest.approx(spread, rel=0.05)
        assert min(usual, weak, gm_id * Transistors(**size).pair_offset()) > 0.95 * spread


def test_sky130s_pmos_takes_its_second_set_in_weak_inversion():
    mirror = Transistors(process="sky130", device="pmos", width=2, length=2, gm_id=25)
    assert mirror.mirror_spread() == pytest.approx(0.270, rel=0.02)


def test_every_bin_of_sky130_has_the_kits_coefficients():
    rows = list(csv.DictReader(published("sky130_bins.csv").read_text().splitlines()))
    assert len(rows) > 200
    for row in rows:
        least = float(row["w_from"]), float(row["l_from"])
        most = 0.999 * float(row["w_below"]), 0.999 * float(row["l_below"])
        for width, length in (least, most):
            device = f"{row['device']}_01v8"
            kit = Transistors(process="sky130", device=device, width=width, length=length)
            assert kit.coefficients.a_vt == pytest.approx(1e3 * float(row["vth0"]))
            assert kit.coefficients.a_oxide == pytest.approx(100 * float(row["toxe"]), rel=1e-3)


def test_a_pair_that_fails_at_a_usual_bias_does_not_pass_for_leaving_it_out(tmp_path):
    (tmp_path / "study.toml").write_text(NO_GM_ID)
    command = ["yield", str(tmp_path / "study.toml"), "--yield", "0.95"]
    result = CliRunner().invoke(app, command)
    assert result.exit_code == 1
    assert "gm_id" in result.output
    # 5.2 mV is 1.23 deviations of the kit's 4.22 mV at a gm/Id of 15.
    stated = load(tmp_path / "study.toml", {"chip.neuron.offset.mismatch.gm_id": 15})
    assert vs.die_yield(stated).fraction == pytest.approx(0.782, abs=4 * (0.17 / 2000) ** 0.5)


def test_a_stored_result_keeps_its_numbers_when_a_kits_figures_change(tmp_path, monkeypatch):
    (tmp_path / "study.toml").write_text(f'{PAIR}[learner]\nrule = "node"\n')
    study = load(tmp_path / "study.toml", {"sweep": {"learner.eta": [0.01, 0.02]}})
    stored = vs.sweep(study, out=tmp_path / "sweep.nc")
    monkeypatch.setitem(PROCESSES["sky130"], "nmos", PROCESSES["sky130"]["nmos"]._replace(a_vt=9))
    opened = vs.load_sweep(tmp_path / "sweep.nc")
    assert opened["residual"].equals(stored["residual"])
    assert opened.attrs["study"] == stored.attrs["study"]


def test_a_mirror_matches_a_monte_carlo_of_square_law_devices():
    overdrive, area, count = 0.4, 8, 200_000
    shifts, factors = np.random.default_rng(0).standard_normal((2, 2, count)) / area**0.5
    currents = (1 + 0.02 * factors) * (overdrive - 4e-3 * shifts) ** 2
    mirror = Transistors(width=4, length=2, a_vt=4, a_beta=2, gm_id=2 / overdrive)
    measured = np.log(currents[0] / currents[1]).std()
    assert mirror.mirror_spread() == pytest.approx(measured, rel=5 / (2 * count) ** 0.5)


@pytest.mark.parametrize(
    ("bias", "spread"),
    [
        ({"gm_id": 25}, 0.194073),
        ({"gm_id": 25, "a_voff": 0}, 0.0839),
        ({"gm_id": 15, "weak_inversion": True}, 0.116444),
        ({"gm_id": 10}, np.linalg.norm([0.03356, 0.52 * 0.07, 0.00344])),
        ({"gm_id": 25, "a_vt": 3, "a_voff": 4}, 0.125),
    ],
)
def test_v_off_acts_in_weak_inversion(bias, spread):
    assert Transistors(**NFET, **bias).mirror_spread() == pytest.approx(spread, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "mismatch", "lognormal"),
    [
        ("synapse.gain", 0.03356, True),
        ("synapse.update.gain", 0.03356, True),
        ("driver.gain", 0.03356, True),
        ("synapse.leak", 0.03356, True),
        ("synapse.drift", 0.03356, True),
        ("synapse.update.asymmetry", 0.01678, False),
        ("synapse.offset", 0.006712, False),
    ],
)
def test_the_place_decides_between_pair_and_mirror(name, mismatch, lognormal):
    changes = {"chip.synapse": {"full_scale": "0.5V", "range": 1}}
    mean = 1e-3 if name.endswith(("leak", "drift")) else name.endswith("gain")
    changes |= {f"chip.{name}.mean": mean} if name.endswith(("leak", "drift")) else {}
    study = BARE.replace(changes | {f"chip.{name}.mismatch": PLAIN | {"gm_id": 10}})
    variation = study.place(name).variation
    assert (variation.mismatch, variation.lognormal) == (pytest.approx(mismatch), lognormal)
    assert variation.mean == mean


@pytest.mark.parametrize("through", ["itself", "base", "layers", "base of layers"])
def test_four_times_the_width_halves_the_mismatch(through, tmp_path):
    chip = PAIR.replace("neuron.", "layers.0.neuron.") if "layers" in through else PAIR
    path = WIDTH.replace("neuron", "layers.0.neuron") if "layers" in through else WIDTH
    if "base" in through:
        (tmp_path / "chip.toml").write_text(chip)
        chip = '[chip]\nbase = "chip.toml"\n'
    file = tmp_path / "study.toml"
    file.write_text(chip + '[learner]\nrule = "node"\n')
    study = load(file)
    assert study.place("neuron.offset").variation.mismatch == pytest.approx(WORST)
    assert as_written(study, path) == (2, 2, "")
    assert as_written(study, path.replace("width", "length")) == ("1um", 1e-6, "m")
    for wider in (study.replace({path: 8}), load(file, {path: "8um"})):
        assert wider.place("neuron.offset").variation.mismatch == pytest.approx(WORST / 2)


def test_one_layer_can_be_widened_alone(tmp_path):
    (tmp_path / "study.toml").write_text(PAIR + 'hidden = [4]\n[learner]\nrule = "node"\n')
    study = load(tmp_path / "study.toml", {"chip.layers.1.neuron.offset.mismatch.width": 8})
    longer = study.replace({"chip.neuron.offset.mismatch.length": 9})
    mismatches = [longer.chip.layer(i).neuron.offset.mismatch for i in (0, 1)]
    assert mismatches == pytest.approx([WORST / 3, WORST / 6])
