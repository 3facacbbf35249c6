"""A user's own cost, of any sign, is what every question goes by."""

import gc
import runpy
from pathlib import Path

import numpy as np
import pytest

import vlsi_sim as vs

EXAMPLES = Path(__file__).parents[2] / "examples"
X, TARGET = np.array([1.0, -0.5]), np.array([0.5, -0.25, 1.0])
FAULTY = {
    "chip.stimulus.error.noise": 0.01,
    "chip.neuron.offset.mismatch": 0.1,
    "chip.synapse.gain.mismatch": 0.1,
    "chip.synapse.update.offset.noise": 1e-3,
}
READOUT = {"chip.readout.offset.noise": 1e-3, "chip.readout.bits": 10, "chip.readout.range": 1}


class Bowl(vs.Plant):
    """The squared error on one pattern, scaled and shifted."""

    scale: float = 1.0
    shift: float = 0.0

    def observe(self, dies, state):
        return X

    def cost(self, dies, state, outputs):
        return self.scale * np.square(outputs - TARGET).sum(axis=1) / 2 + self.shift

    def gradient(self, dies, state, outputs):
        return self.scale * (outputs - TARGET)


class Walk(vs.Plant):
    """A target that each die draws, and that moves."""

    def observe(self, dies, state):
        if not state:
            state["target"] = dies.normal(3)
        return X + 0.1 * dies.normal(2)

    def cost(self, dies, state, outputs):
        return np.abs(outputs - state["target"]).sum(axis=1)

    def act(self, dies, state, outputs):
        state["target"] += 0.01 * dies.normal(3)


class Wander(Walk):
    """It moves in `observe` alone, and first after so many rounds."""

    calm: int = 0
    act = vs.Plant.act

    def observe(self, dies, state):
        air = state.setdefault("air", {"rounds": 0, "target": dies.normal(3)})
        air["rounds"] += 1
        air["target"] += 0.01 * dies.normal(3) * (air["rounds"] > self.calm)
        return X

    def cost(self, dies, state, outputs):
        return super().cost(dies, state["air"], outputs)


class Lottery(Walk):
    """It draws a part of its state anew for each round, which is no move."""

    act = vs.Plant.act

    def observe(self, dies, state):
        inputs = super().observe(dies, state)
        state["luck"] = dies.uniform()
        return inputs


def study(plant, changes=None, rule="node", **run):
    return vs.Study(
        chip=vs.Chip(inputs=2, outputs=3),
        learner={"rule": rule, "eta": 0.05} | ({} if rule == "gradient" else {"sigma": 0.05}),
        task=vs.Task(plant=plant) if plant else vs.Task(data=([X], [TARGET]), kind="regression"),
        run={"steps": 200, "dies": 8} | run,
    ).replace(changes or {})


@pytest.mark.parametrize("rule", ["gradient", "node", "weight"])
def test_a_plant_of_the_squared_error_learns_as_the_built_in_task_does(rule):
    changes = FAULTY | ({} if rule == "gradient" else READOUT)
    own, built_in = (vs.simulate(study(each, changes, rule)) for each in (Bowl(), None))
    assert own.residual < own.initial_error / 50
    np.testing.assert_allclose(own.weights[0], built_in.weights[0], atol=1e-9)
    np.testing.assert_allclose(own.curves[:, -1], built_in.curves[:, -1], rtol=1e-6)


@pytest.mark.parametrize(
    ("eta", "status"),
    [(1e-30, "did not learn"), (1e-3, "still falling"), (0.05, "settled"), (2.0, "diverged")],
)
def test_the_status_does_not_depend_on_the_costs_offset(eta, status):
    for shift in (0.0, -0.5, 1000.0):
        result = vs.simulate(study(Bowl(shift=shift), {"learner.eta": eta}, steps=400))
        assert result.status == status


@pytest.mark.parametrize(("eta", "learns"), [(0.1, True), (1e-30, False)])
def test_a_loop_that_starts_at_rest_learns_by_keeping_its_cost_down(eta, learns):
    class Drift(Bowl):
        def cost(self, dies, state, outputs):
            return np.square(outputs - state.get("target", 0)).sum(axis=1) - 1

        def act(self, dies, state, outputs):
            state["target"] = 0.97 * state.get("target", 0) + 0.1 * dies.normal(3)

    changes = {"learner.eta": eta, "run.initial_std": 0}
    result = vs.simulate(study(Drift(), changes, dies=16, steps=400))
    assert result.residual > result.initial_error
    assert result.course.learned == learns


@pytest.mark.slow
def test_a_bandit_learns_and_tuning_makes_it_better():
    design = runpy.run_path(str(EXAMPLES / "bandit.py"))["study"]
    design = design.replace(
        {"run": {"steps": 150, "dies": 32}, "task.test_patterns": 8, "spec": {}}
    )
    result = vs.simulate(design)
    assert result.course.learned
    assert not vs.simulate(design.replace({"learner.eta": 1e-30})).course.learned
    tuned = vs.tune(design)
    assert tuned.residual < tuned.untuned_residual - 3 * tuned.residual_sem


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_status_does_not_depend_on_the_costs_unit(scale):
    at_rest = Bowl(scale=scale, shift=-scale * (TARGET @ TARGET) / 2)
    result = vs.simulate(study(at_rest, {"learner.eta": 0.05 / scale, "run.initial_std": 0}))
    assert result.status in ("settled", "still falling")
    assert result.residual == pytest.approx(at_rest.shift, rel=0.01)


def test_an_offset_leaves_digits_for_the_cost():
    design = study(Bowl(shift=-120), {"spec.error": -119, "run.initial_std": 0}, steps=0, dies=40)
    design = design.replace({"run.initial_weights": [np.outer(TARGET - 0.1, X) / (X @ X)]})
    assert "-119.985" in str(vs.simulate(design))
    assert "-119.985" in str(vs.die_yield(design))


@pytest.mark.sampled
@pytest.mark.parametrize(
    "changes",
    [
        {"run.steps": 0},
        {"spec.weights": None},
        {"spec.weights": "frozen"},
        {"run.hold": 1.0},
        {"sweep.corners": {"a": {}, "b": {"chip.neuron.gain": 2}}, "spec.trained_at": "a"},
    ],
    ids=lambda changes: list(changes)[-1],
)
def test_a_loop_that_never_ran_with_the_judged_weights_does_not_pass(changes):
    common = {"spec.error": 1e3, "task.test_patterns": 1, "run.dies": 40, "run.steps": 20}
    for plant, is_doubted in ((Walk(), True), (Wander(), True), (Lottery(), False)):
        findings = vs.die_yield(study(plant, common | changes)).findings
        assert [e.bearing for e in findings if e.code == "left-behind"] == ["doubt"] * is_doubted


@pytest.mark.parametrize("plant", [Walk(), Wander(calm=100)])
def test_a_moving_world_passes_only_with_weights_that_are_said_to_keep_learning(plant):
    design = study(plant, {"spec.error": 1.0, "task.test_patterns": 1, "learner.eta": 0.02})
    assert vs.simulate(design).decision == "undecided"
    assert vs.simulate(design.replace({"spec.weights": "learning"})).decision == "pass"


@pytest.mark.parametrize("plant", [Walk(), Wander(), Wander(calm=50)])
def test_no_copy_is_compared_in_a_moving_world(plant):
    design = study(plant, {"task.test_patterns": 1, "run.initial_weights": np.zeros((3, 2))})
    with pytest.raises(vs.InputError, match="no copy can follow"):
        vs.compare(design, "given", passes=60)
    assert vs.compare(design.replace({"task.plant": Lottery()}), "given", passes=60).best == "given"


def test_a_cost_that_changes_the_state_is_refused():
    class Hasty(Walk):
        def cost(self, dies, state, outputs):
            self.act(dies, state, outputs)
            return super().cost(dies, state, outputs)

    with pytest.raises(vs.InputError, match=r"Hasty.cost changed state\['target'\]"):
        vs.simulate(study(Hasty()))


def test_a_cost_that_runs_away_fails_its_die():
    result = vs.simulate(study(Bowl(shift=-1e4), {"learner.eta": 1.606}, "gradient", steps=400))
    assert (result.diverged, result.running_away) == (0, 8)


@pytest.mark.parametrize("limit", [-1.9, 0.0, 0.1])
def test_a_limit_of_any_sign_counts_the_dies_under_it(limit):
    changes = {"chip.synapse.gain.mismatch": 0.3, "spec.error": limit}
    weights = {"run.initial_weights": [np.outer(TARGET, X) / (X @ X)], "run.steps": 0}
    design = study(Bowl(shift=limit - 0.03), changes | weights, dies=60)
    passed = np.sum(vs.fabricate(design).error() <= limit)
    assert 10 < passed < 50
    assert (vs.die_yield(design).passed, vs.die_yield(design).decision) == (passed, "fail")
    assert vs.die_yield(design.replace({"spec.error": limit + 1})).decision == "pass"


@pytest.mark.slow
def test_tuning_finds_as_low_a_cost_as_it_does_an_error():
    noisy = {"chip.readout.offset.noise": 1e-3, "learner.eta": 1e-4, "learner.sigma": 1e-3}
    own, built_in = (vs.tune(study(e, noisy, steps=48, dies=16)) for e in (Bowl(shift=-5), None))
    assert own.sigma_edge is None
    assert own.residual + 5 < 2 * built_in.residual < own.untuned_residual + 5


def test_a_budget_shares_out_what_the_chip_adds_to_the_cost():
    changes = {"chip.synapse.update.offset.noise": 0.02, "chip.synapse.gain.mismatch": 0.01}
    own, built_in = (vs.budget(study(e, changes), advise=False) for e in (Bowl(shift=-5), None))
    assert own.sources[0].path == "chip.synapse.update.offset.noise"
    assert own.total == pytest.approx(built_in.total - built_in.rule.amount, rel=0.2)
    assert own.sources[0].share == pytest.approx(1, abs=0.05)


@pytest.mark.slow
def test_a_retuned_budget_counts_from_the_best_ideal_chip():
    design = study(Bowl(shift=-5), {"chip.readout.offset.noise": 1e-3}, steps=24, dies=16)
    result = vs.budget(design, retune=True)
    assert result.total > 0
    assert result.sources[0].share == pytest.approx(1)


def test_measuring_leaves_the_plant_alone_and_dies_do_not_depend_on_each_other():
    design = study(Walk(), {"task.test_patterns": 3}, steps=30)
    quiet = vs.fabricate(design, dies=[5])
    quiet.train(30)
    np.testing.assert_array_equal(quiet.weights[0][0], vs.simulate(design).weights[0][5])


def test_an_untrained_die_is_measured_in_its_own_world():
    design = study(Walk(), {"run.initial_std": 0, "task.test_patterns": 2})
    dies = vs.fabricate(design)
    errors = dies.error()
    dies.forward(dies.next_pattern()[0])
    np.testing.assert_allclose(errors, dies.loss)


@pytest.mark.parametrize(("baseline", "is_perturbed"), [("clean", False), ("running", True)])
def test_each_pattern_acts_once_and_unperturbed_where_it_can(baseline, is_perturbed):
    acted = []

    class Watched(Bowl):
        def act(self, dies, state, outputs):
            acted.append(outputs)

    changes = {"learner.baseline": baseline, "learner.batch": 2, "learner.eta": 1e-30}
    dies = vs.fabricate(study(Watched(), changes))
    dies.train(3)
    assert len(acted) == 6
    assert {not np.allclose(each, dies.weights[0] @ X) for each in acted} == {is_perturbed}


def test_a_sweep_varies_a_plants_field():
    result = vs.sweep(study(Bowl(), {"sweep": {"task.plant.shift": [-2.0, 1.0]}}))
    assert np.diff(result["residual"]) == pytest.approx([3])


def test_a_stored_result_opens_without_its_plants_class(tmp_path):
    kind = type("Gone", (Bowl,), {"__module__": "elsewhere", "cost": Bowl.cost})
    result = vs.simulate(study(kind(shift=-1), {"spec.error": -0.5}, "gradient", steps=20))
    result.save(tmp_path / "run.nc")
    result.study.save(tmp_path / "study.toml")
    residual = result.residual
    del kind, result
    gc.collect()
    (tmp_path / "study.toml").write_text(
        (tmp_path / "study.toml").read_text("utf-8").replace("elsewhere", "nowhere"), "utf-8"
    )
    assert vs.load_result(tmp_path / "run.nc")["residual"].mean() == pytest.approx(residual)
    opened = vs.load(tmp_path / "study.toml")
    assert opened.task.plant.shift == -1
    with pytest.raises(vs.InputError, match="nowhere"):
        vs.simulate(opened)


@pytest.mark.parametrize(
    ("plant", "changes", "named"),
    [
        (Walk(), {"learner.rule": "gradient"}, "gradient"),
        (Walk(), {"run.record": "angle"}, "run.record"),
        (Bowl(), {"learner.rule": "delta", "chip.neuron.activation": "step"}, "task.plant"),
        (Walk(), {"task.data": "xor"}, "task.plant"),
        (Walk(), {"spec.rms": 0.1}, "spec.rms"),
        (None, {"task.plant": vs.Plant(), "task.data": None}, "cost"),
        (None, {"spec.error": 0}, "spec.error"),
    ],
)
def test_what_does_not_suit_a_plant_is_refused_by_name(plant, changes, named):
    with pytest.raises(vs.InputError, match=named):
        study(plant, changes)


@pytest.mark.parametrize("method", ["observe", "cost", "gradient"])
@pytest.mark.parametrize("fault", [lambda a: np.mean(a), lambda a: a * np.nan, lambda a: None])
def test_a_wrong_shape_or_a_nan_names_the_method(method, fault):
    def faulty(self, *arguments):
        return fault(getattr(Bowl, method)(self, *arguments))

    kind = type("Faulty", (Bowl,), {method: faulty, "__module__": __name__})
    with pytest.raises(vs.InputError, match=f"Faulty.{method}"):
        vs.simulate(study(kind(), rule="gradient"))


def test_a_plants_exception_reaches_its_author():
    class Broken(Bowl):
        def act(self, dies, state, outputs):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        vs.simulate(study(Broken()))


def test_a_loop_that_runs_away_behind_railed_weights_has_diverged():
    class Unstable(vs.Plant):
        def cost(self, dies, state, outputs):
            return state.get("x", np.ones(len(dies))) + 0 * outputs[:, 0]

        def act(self, dies, state, outputs):
            state["x"] = 1e30 * state.get("x", np.ones(len(dies)))

    dies = vs.fabricate(study(Unstable(), {"chip.synapse.range": 1}))
    dies.train(50)
    assert np.isnan(dies.error()).all()


@pytest.mark.parametrize(("miss", "is_doubted"), [(0.001, False), (0.05, True)])
def test_a_limit_below_zero_does_not_make_every_fit_poor(miss, is_doubted):
    surface = {"mean": [[0, 0], [0, 1]], "fit_error": miss}
    changes = {"chip.synapse": {"range": 1, "surface": surface}, "spec.error": -0.5}
    result = vs.simulate(study(Bowl(shift=-1), changes, steps=1))
    assert any(each.code == "poor-fit" for each in result.findings) == is_doubted


def test_a_plant_may_give_its_inputs_in_the_chips_shape():
    class Picture(Bowl):
        def observe(self, dies, state):
            return X.reshape(1, 2)

    shaped, flat = (vs.simulate(study(e, {"chip.inputs": [1, 2]})) for e in (Picture(), Bowl()))
    assert shaped.residual == flat.residual < flat.initial_error / 50
