"""Layers of one shape reach their places, the right way round, or the tensors are refused."""

from itertools import permutations

import numpy as np
import pytest
from safetensors.numpy import save_file

import vlsi_sim as vs

RNG = np.random.default_rng(0)
A, B, C, LAST = *RNG.normal(size=(3, 3, 3)), RNG.normal(size=(2, 3))
X = RNG.normal(size=(20, 3))


def study_of(weights, network, bias=False):
    """Its targets are what plain NumPy makes of the network."""
    y = X
    for matrix in network:
        y = np.tanh(y @ matrix.T)
    *hidden, outputs = (len(matrix) for matrix in network)
    return vs.Study(
        chip=vs.Chip(inputs=3, hidden=hidden, outputs=outputs, bias=bias),
        learner=vs.GradientDescent(),
        task=vs.Task(data=(X, y), test_fraction=0),
        run=vs.Run(initial_weights=weights, steps=0, dies=1),
    ).replace({"chip.neuron.activation": "tanh"})


def is_right(study):
    return vs.simulate(study).residual < 1e-20


def named(names, network):
    return {f"{name}.weight": each for name, each in zip(names.split(), network, strict=True)}


def in_file(tensors, path):
    tensors = {name: np.ascontiguousarray(each) for name, each in tensors.items()}
    np.savez(path, **tensors) if path.suffix == ".npz" else save_file(tensors, path)
    return path


@pytest.mark.parametrize(
    "names",
    [
        "input_layer hidden_layer output_layer",
        "fc1 fc2 classifier",
        "b1.up b1.down fc",
        "fc1 fc2 fc",
    ],
)
@pytest.mark.parametrize("network", [[A, B, LAST], [A, B, C]])
def test_a_mapping_and_an_npz_file_keep_their_own_order(names, network, tmp_path):
    study = study_of(named(names, network), network)
    assert is_right(study)
    assert is_right(study_of(in_file(named(names, network), tmp_path / "net.npz"), network))
    for name in ("study.toml", "study.json"):
        study.save(tmp_path / name)
        assert vs.load(tmp_path / name).run == study.run
    vs.simulate(study).save_weights(tmp_path / "net.safetensors")
    assert is_right(study_of(tmp_path / "net.safetensors", network))


def test_numbers_and_shapes_decide_in_any_order(tmp_path):
    network = [A, B, LAST]
    for items in permutations(named("fc2 fc10 classifier", network).items()):
        assert is_right(study_of(dict(items), network))
    assert is_right(study_of(in_file(dict(items), tmp_path / "net.safetensors"), network))


@pytest.mark.parametrize("matrix", ["W{}", "model_weights/dense_{}/kernel:0", "{}.weight"])
@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_the_shapes_say_whether_all_are_transposed(matrix, turn):
    network = [A, B, LAST]
    tensors = {matrix.format(layer): turn(each) for layer, each in enumerate(network, 1)}
    if "kernel" in matrix:
        tensors |= {
            f"model_weights/dense_{k + 1}/bias:0": np.zeros(n) for k, n in enumerate([3, 3, 2])
        }
    study = study_of(tensors, network, bias="kernel" in matrix)
    assert is_right(study)
    np.testing.assert_equal(vs.simulate(study).state_dict(), tensors)
    teacher = vs.Task(teacher_weights=tensors)
    assert teacher == vs.Task(teacher_weights=network)


@pytest.mark.parametrize(
    ("tensors", "network", "ending", "cause"),
    [
        (named("up down", [A, B]), [A, B], ".safetensors", "keeps no order"),
        (named("out up down", [LAST, A, B]), [A, B, LAST], ".npz", "not in the layers' order"),
        ({"0/kernel": A.T, "1/kernel": B.T}, [A, B], ".npz", "fit both"),
        ({"W": A}, [A], ".npz", "fit both"),
        ({"decoder": B[:2], "encoder": LAST.T}, [LAST, B[:2].T], ".npz", "fit both"),
    ],
)
def test_what_the_file_does_not_say_is_asked(tensors, network, ending, cause, tmp_path):
    path = tmp_path / f"net{ending}"
    study = study_of(in_file(tensors, path), network)
    for each in (study, study.model_copy(update={"run": study.run.self_contained()})):
        each.save(tmp_path / "study.json")
        with pytest.raises(vs.InputError, match=f"{cause}.*Name them '0.weight', '1.weight'"):
            vs.simulate(vs.load(tmp_path / "study.json"))
    in_file({f"{layer}.weight": each for layer, each in enumerate(network)}, path)
    assert is_right(study)


def test_a_teacher_keeps_its_order_too(tmp_path):
    tensors = named("up down", [A, B])
    assert vs.Task(teacher_weights=tensors) == vs.Task(teacher_weights=[A, B])
    path = in_file(tensors, tmp_path / "net.safetensors")
    with pytest.raises(vs.InputError, match="keeps no order"):
        study_of(None, [A, B]).replace({"task": {"teacher_weights": path}})


@pytest.mark.parametrize("ending", ["toml", "json"])
def test_a_corner_keeps_named_weights_whole_and_in_order(ending, tmp_path):
    up, down = np.random.default_rng(0).normal(size=(2, 3, 3))
    tensors = {"block.up.weight": up, "block.down.weight": down}
    chip = vs.Chip(inputs=3, hidden=[3], outputs=3)
    plain = vs.Study(chip=chip, learner=vs.GradientDescent())
    for path in ("run.initial_weights", "task.teacher_weights"):
        study = plain.replace({"sweep.corners": {"given": {path: tensors}}})
        study.save(tmp_path / f"study.{ending}")
        right = plain.replace({path: tensors})
        for each in (study, vs.load(tmp_path / f"study.{ending}")):
            corner = each.at_corner("given")
            assert (corner.run, corner.task) == (right.run, right.task)
