"""A surface that is known by only so many samples, against the normal law that they came from."""

import numpy as np
import pytest
from scipy import stats

import vlsi_sim as vs

SPREAD = 0.05
PATH = "chip.synapse.surface"


def study_of(seed, limit, dies, samples=200, cells=1):
    """Each cell's gain is normal. A die fails if their rms error is above `limit` deviations."""
    gains = np.random.default_rng(seed).normal(size=(samples, 1))
    surface = {"mean": [[0, 0], [0, 1]], "components": [[[0, 0], [0, SPREAD]]], "samples": gains}
    x = np.array([[1.0], [-1.0]])
    return vs.Study(
        chip={"inputs": 1, "outputs": cells, "synapse": {"surface": surface}},
        learner={"rule": "gradient"},
        task={"data": (x, 0.5 * x.repeat(cells, axis=1)), "kind": "regression", "test_fraction": 0},
        run={"initial_weights": [[[0.5]] * cells], "steps": 0, "dies": dies},
        spec={"error": cells * (0.5 * SPREAD * limit) ** 2 / 2},
    )


def test_cells_keep_the_samples_variance_and_go_beyond_the_largest():
    study = study_of(0, 1, 1, cells=20_000)
    samples = np.ravel(study.chip.synapse.surface.samples)
    gains = (2 * vs.fabricate(study).forward([1.0])[0] - 1) / SPREAD
    assert gains.std() == pytest.approx(samples.std(), rel=4 / np.sqrt(len(gains)))
    assert np.abs(gains).max() > 1.3 * np.abs(samples).max()


@pytest.mark.parametrize(("cells", "limit", "dies"), [(1, 2.5, 1500), (40, 1.15, 300)])
def test_the_interval_holds_the_truth_for_nine_sets_of_samples_in_ten(cells, limit, dies):
    truth = stats.chi2.cdf(cells * limit**2, cells)
    counts = [vs.die_yield(study_of(seed, limit, dies, cells=cells)) for seed in range(20)]
    assert sum(each.low < truth < each.high for each in counts) >= 18


def test_a_limit_beyond_the_largest_sample_is_no_pass():
    assert vs.die_yield(study_of(0, 2.5, 5000), 0.999).decision != "pass"


def test_the_advice_is_more_samples_where_more_dies_would_not_decide():
    few, many = (vs.die_yield(study_of(0, 1.8, 3000, samples), 0.9) for samples in (50, 5000))
    assert (few.decision, [each.path for each in few.grounds]) == ("undecided", [f"{PATH}.samples"])
    assert many.decision == "pass"


@pytest.mark.parametrize("cells", [1, 500])
def test_a_wide_margin_passes(cells):
    assert vs.die_yield(study_of(0, 5, 40, cells=cells), 0.9).decision == "pass"


def test_the_safe_tolerance_is_the_last_value_that_a_count_passes():
    study = study_of(0, 1.15, 300, cells=40)
    safe = vs.tolerance(study, f"{PATH}.mismatch", 0.9).safe
    counts = [vs.die_yield(study.replace({f"{PATH}.mismatch": k * safe})) for k in (1, 1.02)]
    assert [each.decision for each in counts] == ["pass", "undecided"]
    assert stats.chi2.cdf(40 * (1.15 / safe) ** 2, 40) > 0.9
