"""Every example chip learns."""

from pathlib import Path

import pytest

import vlsi_sim as vs

EXAMPLES = Path(__file__).parents[2] / "examples"

# The most that may be left of M/2, which is the error of a chip whose weights are all 0.
# The initial error is twice that, so a chip that only forgets would seem to learn against it.
LEFT = {
    "ideal": 0.001,
    "subthreshold-cmos": 0.01,
    "mdac-6bit": 0.02,
    "trench-capacitor": 0.05,
    "reram": 1 / 3,
    "ecram": 0.001,
    "comparator": 0.01,
    "converters": 0.2,
}


def test_each_design_has_an_example_and_each_example_a_limit():
    assert {file.stem for file in (EXAMPLES / "chips").glob("*.toml")} == LEFT.keys()
    for name in vs.catalogue():
        assert vs.load(EXAMPLES / "chips" / f"{name}.toml").chip.base == name


@pytest.mark.parametrize("name", LEFT)
def test_an_example_learns_without_a_warning(name):
    study = vs.load(EXAMPLES / "chips" / f"{name}.toml")
    result = vs.simulate(study)
    assert not result.warnings
    assert not result.diverged
    assert result.residual < LEFT[name] * study.chip.outputs / 2


def test_the_multiplying_dac_needs_its_accumulator():
    study = vs.load(EXAMPLES / "chips" / "mdac-6bit.toml", {"chip.synapse.storage_bits": 6})
    result = vs.simulate(study)
    assert result.residual > study.chip.outputs / 2
    assert result.diagnostics.lost_updates["storage"] > 0.9


def test_the_digits_example_learns():
    pytest.importorskip("sklearn")
    study = vs.load(EXAMPLES / "digits.toml", {"run.dies": 2, "run.steps": 50_000})
    assert vs.simulate(study).accuracy > 0.88
