"""A surface from a table."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import vlsi_sim as vs
from vlsi_sim.cli.app import app
from vlsi_sim.fitting.surface.series import values_of

HEADER = "run,weight (V),input (V),output (A)"
GAINS = 1 + 0.05 * np.random.default_rng(0).normal(size=6)


def truth(run, w, u):
    return -3e-6 * (GAINS[run] * np.tanh(w) * np.tanh(u + 0.02 * run))


def rows(lines=13, runs=6):
    grid = np.linspace(-1, 1, lines).tolist()
    points = [(run, w, u) for run in range(runs) for w in grid for u in grid]
    return [
        f"{run + 1},{0.2 * w:.12g},{1 + 0.5 * u:.12g},{truth(run, w, u):.9e}"
        for run, w, u in points
    ]


@pytest.fixture
def fit(tmp_path):
    def fit(lines, **options):
        (tmp_path / "cell.csv").write_text("\n".join(lines))
        return vs.fit_surface(tmp_path / "cell.csv", **options)

    return fit


def test_it_is_right_between_the_points_and_knows_how_right(fit):
    result, points = fit([HEADER, *rows(17)]), np.random.default_rng(1).uniform(-1, 1, 30)
    ours = values_of(result.surface.coefficients() * result.output_scale, points, points)
    exact = np.array([truth(run, points[:, None], points) for run in range(6)])
    error = np.sqrt(np.mean((ours - exact) ** 2)) / result.corners[0].full_scale
    assert result.fit_error / 5 < error < result.fit_error < 2e-4
    assert result.output_scale < 0
    assert result.changes["chip.driver.unit"] == "500mV"


@pytest.mark.parametrize("lines", [4, 5, 6, 7])
def test_a_symmetric_cell_on_a_coarse_grid_does_not_pass_for_exact(fit, lines):
    grid, points = np.linspace(-1, 1, lines), np.linspace(-1, 1, 41)
    result = fit([f"1,{w},{u},{np.tanh(2 * w) * np.tanh(2 * u)}" for w in grid for u in grid])
    ours = values_of(result.surface.coefficients() * result.output_scale, points, points)
    error = np.sqrt(np.mean((ours - np.outer(*[np.tanh(2 * points)] * 2)) ** 2))
    assert result.fit_error > error / result.corners[0].full_scale


def test_a_span_that_is_not_centred_on_the_cells_zero_draws_a_warning(fit):
    grid = np.linspace(-1, 1, 4)
    result = fit([HEADER, *(f"1,{w},{1 + u},{w * (1 + u - 0.2)}" for w in grid for u in grid)])
    assert "where the input is about 200 mV" in result.warnings[0]
    assert "offset of 0.8 in every input" in result.warnings[0]
    assert not any("every weight" in each for each in result.warnings)
    assert "to under 0.0001% of full scale" in str(result)


def test_noise_does_not_raise_the_degree(fit):
    rng, grid = np.random.default_rng(2), np.linspace(-1, 1, 13)
    noisy = [
        f"{k},{w},{u},{w * u + 0.01 * rng.normal()}" for k in range(4) for w in grid for u in grid
    ]
    result = fit(noisy)
    assert result.degree == 1
    assert result.fit_error == pytest.approx(0.01, rel=0.15)
    assert any("misses unseen points" in each for each in result.warnings)


@pytest.mark.filterwarnings("ignore::vlsi_sim.StudyWarning")
@pytest.mark.parametrize(
    ("ripple", "limit", "passes"), [(0, 1e-3, True), (0.05, 1e-3, False), (0.05, 0.1, True)]
)
def test_a_fit_that_smooths_away_more_than_the_spec_allows_is_no_pass(fit, ripple, limit, passes):
    grid = np.linspace(-1, 1, 13)
    lines = [f"0,{w},{u},{w * u + ripple * np.sin(40 * w * u)}" for w in grid for u in grid]
    cell = fit(lines, degree=1)
    assert cell.surface.fit_error == pytest.approx(ripple / 2**0.5, rel=0.3, abs=1e-9)
    study = vs.Study(
        chip=vs.Chip(inputs=4, outputs=1),
        learner=vs.GradientDescent(eta=0.5),
        task=vs.Task(input_std=0.3, teacher_std=0.2),
        run=vs.Run(steps=600, dies=40, initial_std=0.2),
        spec=vs.Spec(error=limit, weights="learning"),
    )
    found = vs.die_yield(study.replace(cell.changes))
    assert (found.fraction, found.decision) == (1, "pass" if passes else "undecided")


def test_the_order_of_rows_and_a_failed_point_change_little(fit):
    lines = rows()
    clean = fit([HEADER, *lines], degree=5)
    lines[200] = lines[200].rpartition(",")[0] + ",failed"
    result = fit([HEADER, *sorted(lines, key=lambda line: line.split(",")[1:3])], degree=5)
    assert result.surface.coefficients() == pytest.approx(clean.surface.coefficients(), abs=1e-4)
    assert any("1 point left out" in each for each in result.warnings)


def test_the_command_takes_other_names_and_corners(tmp_path):
    lines = [f"{name},{line}" for name in ("tt", "ss") for line in rows(7, 2)]
    (tmp_path / "cell.csv").write_text("\n".join(["Corner,trial,weight,input,iout", *lines]))
    arguments = [str(tmp_path / "cell.csv"), "--run", "trial", "--output", "iout", "--json"]
    result = CliRunner().invoke(
        app, ["fit", "surface", *arguments, "--out", str(tmp_path / "c.toml")]
    )
    assert json.loads(result.stdout)["samples"] == 2
    chip = {"base": str(tmp_path / "c.toml"), "inputs": 1, "outputs": 1}
    study = vs.Study(chip=chip, learner={"rule": "node"}, sweep={"corners": chip["base"]})
    assert list(dict(study.sweep.corners)) == ["tt", "ss"]


@pytest.mark.parametrize(
    ("lines", "options", "words"),
    [
        (["run,w,input,output", *rows(5)], {}, "columns = {'weight': "),
        ([HEADER, *rows(5)[:-12]], {}, "run 6 covers only part"),
        ([HEADER, *rows(5), *rows(5)], {}, "more than once"),
        ([HEADER, *rows(3)], {}, "too few points"),
        ([HEADER, *rows(5)], {"degree": 4}, "at least 7 weights"),
        ([HEADER, *rows(5)], {"degree": 0}, "must be from 1"),
        ([HEADER, *rows(5), "6,,1,0"], {}, "line 152.*has no value"),
    ],
)
def test_a_bad_table_is_refused(fit, lines, options, words):
    with pytest.raises(vs.InputError, match=words):
        fit(lines, **options)
