"""The command, and what its plots show."""

import json

import numpy as np
import pytest
from matplotlib.collections import QuadMesh
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from typer.testing import CliRunner

import vlsi_sim as vs
from tests.sweeping.studies import TOML, grid, small
from vlsi_sim.cli.app import app
from vlsi_sim.reporting.dispatch import drawn


def figure_of(result):
    return drawn(result.summary, Figure())


def theory(axes, changes=None):
    return vs.sweep(small(axes, changes), theory_only=True)


def legend(figure):
    return {text.get_text() for text in figure.legends[0].get_texts()}


def test_the_command(tmp_path):
    study, plot = tmp_path / "study.toml", tmp_path / "map.png"
    study.write_text(TOML)

    def run(*more):
        out = str(tmp_path / "out.csv")
        return CliRunner().invoke(app, ["sweep", str(study), "--out", out, "--theory-only", *more])

    first = run("--plot", str(plot))
    assert first.exit_code == 0
    assert first.stdout.startswith("The least predicted residual of 9 points")
    assert plot.exists()
    assert json.loads(run("--json").stdout)["computed"] == 0
    assert run("--set", "spec.error=1").exit_code == 2
    missed = run("--set", "spec.error=1", "--force")
    assert missed.exit_code == 1
    assert "MISSES the specification: 6 of 9 points pass" in missed.stdout
    bad = run("--set", "sweep.learner.eta=[0.1, -1]")
    assert bad.exit_code == 2
    assert f"{study}: sweep point 2 of 6" in bad.stderr


def test_curves_show_the_points_the_bound_and_what_diverged():
    result = vs.sweep(grid()).sel({"learner.sigma": 0.02})
    figure = figure_of(result)
    lines = figure.axes[0].lines
    (bound,) = (line for line in lines if line.get_linestyle() == "--")
    assert bound.get_xdata()[0] == pytest.approx(2 / (5 * 6))
    dots = np.concatenate([line.get_ydata() for line in lines if line.get_marker() == "o"])
    assert sorted(dots[np.isfinite(dots)]) == sorted(result["residual"].to_numpy()[:2])
    assert {"stability boundary", "dies diverged", "exact theory"} <= legend(figure)


def test_a_map_has_its_cells_and_its_boundary_in_place():
    sizes = {"from": 1, "to": 30, "points": 30}
    result = theory(
        {"chip.inputs": sizes, "chip.outputs": [32, 16, 8, 4, 2]}, {"learner.eta": 0.011}
    )
    axes = figure_of(result).axes[0]
    assert (axes.get_xlabel(), axes.get_yscale()) == ("chip.inputs", "log")
    cells = next(each for each in axes.collections if isinstance(each, QuadMesh)).get_array()
    np.testing.assert_array_equal(cells.filled(np.inf), result["residual"].to_numpy().T[::-1])
    (contour,) = (each for each in axes.collections if isinstance(each, ContourSet))
    on_screen = contour.get_transform().transform(contour.get_paths()[0].vertices)
    n, m = axes.transData.inverted().transform(on_screen).T
    np.testing.assert_allclose(2 / ((m + 2) * (n + 2)), 0.011, rtol=0.02)


def test_names_stay_text_in_plots(tmp_path):
    corners = {r"$\bad{$": {}, "_hidden": {}}
    for axes in ({}, {"learner.sigma": [0.01, 0.1]}, {"chip.inputs": [2, 3], "run.seed": [0, 1]}):
        figure = theory({"corners": corners, **axes}).plot(tmp_path / "plot.svg")
        assert len(axes) != 1 or "corner = _hidden" in legend(figure)


@pytest.mark.parametrize(
    "axes",
    [
        {"learner.eta": [0.01]},
        {"learner.eta": [1.0, 2.0]},
        {"learner.rule": ["gradient", "hebbian"]},
        {"chip.bias": [True]},
        {"chip.bias": [False, True], "chip.neuron.offset": [-1, 0, 1]},
        {"run.seed": list(range(13)), "chip.inputs": [2, 3], "chip.outputs": [2, 3]},
    ],
)
def test_any_sweep_can_be_printed_and_drawn(axes):
    result = theory(axes)
    assert 1 <= len(figure_of(result).axes) <= 13
    assert "residual" in str(result).splitlines()[0]


def test_a_reduction_is_not_drawn_as_a_sweep():
    with pytest.raises(vs.InputError, match="all its variables"):
        theory({"run.seed": [0, 1]})[["residual"]].plot()


def test_a_point_that_is_undecided_is_not_shown_as_a_miss():
    """Too few dies to show a yield missed, at a limit that no mean meets."""
    result = vs.sweep(small({"learner.sigma": [0.02]}, {"spec.error": 1e-12, "run.dies": 1}))
    (row,) = (line for line in str(result.summary).splitlines() if line.startswith("  0.02"))
    assert row.split()[-1] == result["outcome"].item() == "undecided"
