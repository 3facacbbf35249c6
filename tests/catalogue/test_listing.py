"""`vs.catalogue()` and `vlsi-sim devices`."""

import json

import pytest
from typer.testing import CliRunner

import vlsi_sim as vs
from vlsi_sim.cli.app import app


def devices(*arguments):
    return CliRunner().invoke(app, ["devices", *arguments])


def test_the_list_names_every_design():
    text, listed = devices().stdout, json.loads(devices("--json").stdout)["devices"]
    assert [design["name"] for design in listed] == list(vs.catalogue())
    for design in listed:
        assert design["name"] in text
        assert design["description"] in text


def test_one_design_shows_its_values_sources_and_caveats():
    text = " ".join(devices("reram", "--verbose").stdout.split())
    assert "chip.synapse.update.pulse.step 0.002 aihwkit: dw_min" in text
    assert "chip.synapse.update.pulse.bound_spread 0.3 assumed" in text
    assert "Gong et al." in text
    assert all(caveat in text for caveat in vs.catalogue()["reram"].caveats)


@pytest.mark.parametrize("name", list(vs.catalogue()))
def test_a_design_fits_one_screen_and_marks_what_is_assumed(name):
    text, design = devices(name).stdout, vs.catalogue()[name]
    assert len(text.splitlines()) <= 24
    assert all(caveat in " ".join(text.split()) for caveat in design.caveats)
    values = text.partition("each.")[2].partition("Caveats")[0]
    assert values.count("=") == len(design.settings)
    assert values.count("*") == sum(each.source == "assumed" for each in design.settings)


def test_a_change_loses_its_source_and_reaches_what_follows_from_it():
    width = "chip.synapse.gain.mismatch.width"
    before = json.loads(devices("subthreshold-cmos", "--json").stdout)
    after = json.loads(devices("subthreshold-cmos", "--json", "--set", f"{width}=8").stdout)
    changed = [setting for setting in after["settings"] if setting not in before["settings"]]
    assert [(each["path"], each["value"], each["source"]) for each in changed] == [
        (width, 8, "changed")
    ]
    spreads = [each["normalised"]["chip.synapse.gain"]["mismatch"] for each in (before, after)]
    assert spreads[1] == pytest.approx(spreads[0] / 2)


def test_what_is_switched_off_is_no_longer_listed():
    design = vs.catalogue()["ecram"].replace({"chip.synapse.update.pulse": "none"})
    assert not [each for each in design.settings if ".pulse." in each.path]
    assert design.study.chip.synapse.update.pulse is None


def test_changes_add_up_and_may_be_functions():
    design = vs.catalogue()["ecram"].replace({"chip.synapse.update.pulse.up": lambda w: 1 - w / 2})
    design = design.replace({"chip.synapse.stuck": 0.1})
    changed = {each["path"] for each in json.loads(design.to_json())["settings"]}
    assert {"chip.synapse.stuck", "chip.synapse.update.pulse.up.y"} <= changed
    assert "chip.synapse.update.pulse.up.softness" not in changed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rram"], "Did you mean 'reram'?"),
        (["--set", "chip.synapse.bits=4"], "needs a NAME"),
        (["ecram", "--set", "learner.eta=1"], "'learner.eta' is not a setting of a design"),
        (["ecram", "--set", "chip.base=reram"], "'chip.base' is not a setting of a design"),
        (["ecram", "--set", "chip.synapse.bit=4"], "Did you mean 'bits'?"),
        (["ecram", "--set", "chip.synapse.update.pulse.step=0"], "must be above 0"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, message):
    result = devices(*arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_the_plot_shows_soft_bounds_closing_at_the_rails(tmp_path):
    up, down = vs.catalogue()["reram"].plot(tmp_path / "reram.png").axes[0].lines
    assert up.get_xydata()[-1] == pytest.approx([1.25, 0])
    assert down.get_xydata()[0] == pytest.approx([-0.75, 0])
    assert down.get_xydata()[-1] == pytest.approx([1.25, -0.002 * (1 + 1.25 / 0.75)])
    assert not vs.catalogue()["ideal"].plot(tmp_path / "ideal.png").axes[0].lines
