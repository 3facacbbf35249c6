"""An ONNX file gives the chip that its PyTorch module does, and is never more than data."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import vlsi_sim as vs
from tests.quoting import run_command
from tests.weights.models import (
    Calls,
    F,
    nn,
    on_chip,
    outputs_of,
    patterns,
    random_network,
    seeded,
    torch,
)

onnx = pytest.importorskip("onnx")
node = onnx.helper.make_node
pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::FutureWarning", "ignore:(Using padding|Constant folding)"
)
W = np.arange(12.0).reshape(3, 4)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    (tmp_path / "own").mkdir()
    monkeypatch.chdir(tmp_path / "own")


def exported(model, inputs, dynamo=False, **options):
    example = (torch.zeros(1, *inputs),)
    torch.onnx.export(model.eval(), example, "net.onnx", dynamo=dynamo, verbose=False, **options)
    return "net.onnx"


def written(*nodes, shape=("batch", 4), **tensors):
    """A graph from "x" to "y", which may use the matrix "w"."""
    x, y = (onnx.helper.make_tensor_value_info(*each) for each in [("x", 1, shape), ("y", 1, None)])
    given = [
        each if isinstance(each, onnx.TensorProto) else onnx.numpy_helper.from_array(each, name)
        for name, each in ({"w": W} | tensors).items()
    ]
    model = onnx.helper.make_model(onnx.helper.make_graph(nodes, "net", [x], [y], given))
    Path("net.onnx").write_bytes(model.SerializeToString())
    return "net.onnx"


def gemm(x="x", y="y", **options):
    return node("Gemm", [x, "w"], [y], transB=1, **options)


def assert_same_outputs(study, model, inputs):
    x = patterns(inputs)
    # The exporter folds normalisation in float32.
    assert_allclose(on_chip(study, x), outputs_of(model, x), rtol=1e-5, atol=1e-5)


def functional():
    def forward(own, x):
        x = F.max_pool2d(F.relu(own.conv(x / 2)), 2)
        x = own.next(F.pad(x, (1, 1, 1, 1))).tanh()
        x = F.dropout(x.view(x.size(0), -1), training=own.training)
        return own.out(F.relu6(own.norm(own.fc(x))))

    parts = {"conv": nn.Conv2d(2, 3, 2, padding="same"), "fc": nn.Linear(48, 5)}
    parts["next"] = nn.Conv2d(3, 3, 3)
    return seeded(Calls(forward, **parts, norm=nn.BatchNorm1d(5), out=nn.Linear(5, 3))), (2, 8, 8)


@pytest.mark.sampled
@pytest.mark.parametrize("axes", range(3))
@pytest.mark.parametrize("seed", range(6))
def test_an_exported_random_network_gives_pytorchs_outputs(seed, axes):
    model, inputs = random_network(seed, axes)
    file = exported(model, inputs, opset_version=[11, 13, 17][seed % 3])
    assert_same_outputs(vs.from_network(file), model, inputs)


def test_an_open_batch_and_functional_calls():
    model, inputs = functional()
    file = exported(model, inputs, input_names=["x"], dynamic_axes={"x": {0: "batch"}})
    assert_same_outputs(vs.from_network(file), model, inputs)


@pytest.mark.slow
def test_the_default_exporter_with_its_weights_in_a_second_file():
    pytest.importorskip("onnxscript")
    model, inputs = functional()
    study = vs.from_network(exported(model, inputs, dynamo=True))
    assert_same_outputs(study, model, inputs)
    with pytest.raises(vs.InputError, match="input"):
        study.save("net.onnx.data")


@pytest.mark.parametrize("activation", [nn.ELU, nn.SiLU])
def test_a_softmax_is_left_to_the_loss_and_a_smooth_activation_is_tabulated(activation):
    model = seeded(nn.Sequential(nn.Linear(4, 5), activation(), nn.Linear(5, 3), nn.Softmax(1)))
    with pytest.warns(vs.StudyWarning, match="Softmax at node"):
        study = vs.from_network(exported(model, [4]))
    assert_allclose(on_chip(study, patterns([4])), outputs_of(model[:3], patterns([4])), atol=1e-4)


def test_an_exported_residual_connection_is_refused_by_name_and_place():
    model = Calls(lambda own, x: x + own.fc(x), fc=nn.Linear(4, 4))
    with pytest.raises(vs.InputError, match=r"net.onnx: Add at node 1 \('/Add'\): .* residual"):
        vs.from_network(exported(model, [4]))


def test_gemms_factors_and_a_bias_that_is_added_apart():
    nodes = node("Gemm", ["x", "w", "c"], ["h"], transB=1, alpha=0.5, beta=2.0)
    file = written(nodes, node("Sub", ["c", "h"], ["y"]), c=np.array([1.0, 2.0, 3.0]))
    x = patterns([4])
    assert_allclose(on_chip(vs.from_network(file), x), -x @ W.T / 2 - [1, 2, 3], atol=1e-12)


BODY = onnx.helper.make_graph([], "body", [], [])
DOUBLING = [node("Concat", [f"c{k}"] * 2, [f"c{k + 1}"], axis=0) for k in range(60)]


@pytest.mark.parametrize(
    ("nodes", "options", "words"),
    [
        ([node("Gemm", ["x", "w"], ["y"], domain="mine")], {}, "Gemm at node 0: no chip"),
        ([gemm(y="h"), node("PyOp", ["h"], ["y"], module="os")], {}, "PyOp at node 1: no chip"),
        ([node("Loop", ["", "", "x"], ["y"], body=BODY)], {}, "Loop at node 0: no chip"),
        ([gemm(body=BODY)], {}, "Gemm at node 0: has a graph"),
        ([gemm(y="h"), node("Cast", ["h"], ["y"], to=7)], {}, "Cast at node 1: rounds"),
        ([gemm(y="h"), gemm()], {}, "Gemm at node 1: takes an earlier signal"),
        ([gemm(), node("Relu", ["y"], ["z"])], {}, "output 'y' is not"),
        ([gemm("h")], {}, "takes 'h', which no earlier node"),
        ([gemm()], {"shape": ["batch", 5]}, r"Gemm at node 0: .* \(2, 5\) and \(3, 4\)"),
        ([gemm()], {"shape": ["batch", "width"]}, "does not state the shape"),
        ([gemm()], {"shape": [10**9, 4]}, "GB of memory"),
        ([gemm()], {"w": W * np.nan}, "not finite"),
        ([*DOUBLING, gemm()], {"c0": np.ones(1)}, "Concat at node 7"),
        (
            [node("Conv", ["x", "w"], ["y"])],
            {"shape": [1, 1, 3, 3], "w": np.ones((2, 1, 5, 5))},
            r"Conv at node 0: .* \(1, 5, 5\), .* \(1, 3, 3\)",
        ),
        (
            [node("Conv", ["x", "w"], ["y"], pads=[10**6] * 4)],
            {"shape": [1, 1, 3, 3], "w": np.ones((2, 1, 1, 1))},
            "GB of memory",
        ),
    ],
)
def test_a_graph_that_no_chip_has_is_refused_before_it_runs(nodes, options, words):
    with pytest.raises(vs.InputError, match=f"net.onnx: .*{words}"):
        vs.from_network(written(*nodes, **options))


def test_other_inputs_than_the_file_states_are_refused():
    with pytest.raises(vs.InputError, match=r"\(4,\), but was given \(5,\)"):
        vs.from_network(written(gemm()), 5)


@pytest.mark.parametrize("in_a_node", [False, True])
def test_weights_are_read_beside_the_file_and_nowhere_else(tmp_path, in_a_node):
    def kept_in(location):
        tensor = onnx.numpy_helper.from_array(W, "unused" if in_a_node else "w")
        onnx.external_data_helper.set_external_data(tensor, str(location))
        tensor.ClearField("raw_data")
        if not in_a_node:
            return written(gemm(), w=tensor)
        nodes = node("Constant", [], ["v"], value=tensor), node("Gemm", ["x", "v"], ["y"], transB=1)
        return written(*nodes)

    W.tofile(tmp_path / "outside.bin")
    shutil.copy(tmp_path / "outside.bin", "beside.bin")
    (tmp_path / "own" / "link.bin").symlink_to(tmp_path / "outside.bin")
    (tmp_path / "own" / "up").symlink_to(tmp_path)
    assert_allclose(on_chip(vs.from_network(kept_in("beside.bin")), np.eye(4)), W.T)
    for location in ("../outside.bin", tmp_path / "outside.bin", "link.bin", "up/outside.bin"):
        with pytest.raises(vs.InputError, match="outside its folder"):
            vs.from_network(kept_in(location))
    with pytest.raises(vs.InputError, match=r"'absent\.bin'"):
        vs.from_network(kept_in("absent.bin"))


@pytest.mark.parametrize("content", [b"", b"text", pickle.dumps({"w": W})], ids=len)
def test_what_only_has_the_name(content, tmp_path):
    (tmp_path / "net.onnx").write_bytes(content)
    with pytest.raises(vs.InputError, match="not a sound ONNX file"):
        vs.from_network(tmp_path / "net.onnx")


def test_init_writes_a_study_that_moves_with_its_weights(tmp_path):
    model, inputs = functional()
    command = f"vlsi-sim init study.toml --network {exported(model, inputs)} --set run.dies=3"
    assert run_command(command).exit_code == 0
    assert run_command(command).exit_code == 2, "it replaces no file"
    study = vs.load(shutil.copytree(".", tmp_path / "moved") / "study.toml")
    assert study.run.dies == 3
    assert study.run.initial_weights == tmp_path / "moved" / "study.weights.npz"
    assert_same_outputs(study, model, inputs)
    printed = run_command("vlsi-sim init --network net.onnx --json").stdout
    assert_same_outputs(vs.Study.model_validate(json.loads(printed)), model, inputs)


def test_a_transposition_is_taken_only_if_it_keeps_the_order():
    nodes = (
        node("Transpose", ["x"], ["t"], perm=[0, 2, 1]),
        node("Flatten", ["t"], ["f"]),
        gemm("f"),
    )
    study = vs.from_network(written(*nodes, shape=("batch", 4, 1)))
    assert_allclose(on_chip(study, np.eye(4)), W.T)
    with pytest.raises(vs.InputError, match="Transpose at node 0: reorders"):
        vs.from_network(written(*nodes, shape=("batch", 2, 2)))
