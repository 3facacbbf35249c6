"""A PyTorch module goes onto a chip and back, and gives PyTorch's own outputs in both places."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import vlsi_sim as vs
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

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")
MISMATCH = {"chip.synapse.gain.mismatch": 0.1, "chip.synapse.offset.mismatch": 0.02}


def two_layers(activation=nn.Tanh, **options):
    return seeded(nn.Sequential(nn.Linear(4, 5, **options), activation(), nn.Linear(5, 3)))


def dense(function):
    return seeded(Calls(function, a=nn.Linear(4, 4), b=nn.Linear(4, 4)))


def study_of(model, activation="tanh", **chip):
    layers = {"0": {"neuron": {"activation": activation}}}
    return vs.Study(
        chip={"inputs": 4, "hidden": [5], "outputs": 3, "bias": True, "layers": layers} | chip,
        learner=vs.GradientDescent(),
        run=vs.Run(initial_weights=model, steps=0, dies=1),
    )


@pytest.mark.sampled
@pytest.mark.parametrize("axes", range(3))
@pytest.mark.parametrize("seed", range(12))
def test_a_random_network_gives_pytorchs_outputs_and_is_left_as_it_was(seed, axes):
    model, inputs = random_network(seed, axes)
    before, x = copy.deepcopy(model.state_dict()), patterns(inputs)
    study = vs.from_network(model, inputs)
    assert_allclose(on_chip(study, x), outputs_of(model, x), rtol=0, atol=1e-9)
    assert (study.run.steps, study.learner.rule) == (0, "gradient")
    assert model.training
    assert all(torch.equal(before[name], each) for name, each in model.state_dict().items())


@pytest.mark.sampled
@pytest.mark.parametrize("axes", range(3))
@pytest.mark.parametrize("seed", range(6))
def test_a_trained_die_goes_back_as_stored_or_as_read(seed, axes):
    model, inputs = random_network(seed, axes)
    x, model = patterns(inputs), model.double()
    learning = {"task.data": (x, patterns([3])), "learner.eta": 1e-3, "run.steps": 5}
    levels = {"chip.synapse.range": 8, "chip.synapse.bits": 9, "chip.synapse.bit_mismatch": 0.05}
    ideal = vs.from_network(model, inputs).replace(learning | {"run.dies": 2})
    study = ideal.replace(MISMATCH | levels)
    result, dies, untrained = vs.simulate(study), vs.fabricate(study), outputs_of(model, x)
    dies.train(5)
    result.load_into(model, die=1, effective=True)
    assert_allclose(outputs_of(model, x), on_chip(dies, x, die=1), rtol=0, atol=1e-9)
    result.load_into(model, die=1)
    stored = ideal.replace({"run.initial_weights": [each[1] for each in dies.weights]})
    assert_allclose(outputs_of(model, x), on_chip(stored, x), rtol=0, atol=1e-9)
    assert np.abs(outputs_of(model, x) - untrained).max() > 1e-4


def test_functional_calls_give_the_order_and_not_the_attributes():
    def forward(own, x):
        x = F.dropout((x.view(x.size(0), -1).float() - 0.5) / 2, training=True)
        x = (2 * (x @ own.w + own.offset)).clamp(min=0)
        return F.log_softmax(own.a(1 - torch.tanh(own.z(x))), dim=1)

    parts = {"a": nn.Linear(4, 4), "z": nn.Linear(4, 4)}
    parts |= {"w": nn.Parameter(torch.empty(4, 4)), "offset": nn.Parameter(torch.empty(4))}
    model, x = seeded(Calls(forward, **parts)), patterns([2, 2])
    with pytest.warns(vs.StudyWarning, match="log_softmax .*cross-entropy"):
        study = vs.from_network(model, [2, 2])

    def by_hand(x):
        t = {name: each.double().numpy() for name, each in model.state_dict().items()}
        x = np.maximum(2 * ((x.reshape(-1, 4) - 0.5) / 2 @ t["w"] + t["offset"]), 0)
        return (1 - np.tanh(x @ t["z.weight"].T + t["z.bias"])) @ t["a.weight"].T + t["a.bias"]

    assert_allclose(on_chip(study, x), by_hand(x), atol=1e-9)
    study = study.replace(MISMATCH | {"run.dies": 1})
    vs.simulate(study).load_into(model, effective=True)
    assert_allclose(on_chip(study, x), by_hand(x), atol=1e-5)


@pytest.mark.parametrize("activation", [nn.GELU, nn.SiLU, nn.ELU, nn.Softplus, nn.PReLU, nn.ReLU6])
def test_another_activation_becomes_a_curve(activation, tmp_path):
    model, x = two_layers(activation), 30 * patterns([4], 40) ** 3
    study = vs.from_network(model, 4)
    assert_allclose(on_chip(study, x), outputs_of(model, x), atol=2e-4)
    study.save(tmp_path / "study.toml")
    assert vs.load(tmp_path / "study.toml") == study


def test_zeros_that_are_added_apart_become_the_convolutions_padding():
    model = seeded(nn.Sequential(nn.ZeroPad2d((1, 1, 2, 2)), nn.Conv2d(2, 3, 3, padding=1)))
    study, x = vs.from_network(model, [2, 5, 4]), patterns([2, 5, 4])
    assert study.chip.layers[0].convolution.padding == (3, 2)
    assert_allclose(on_chip(study, x), outputs_of(model, x), atol=1e-9)


SPOTTERS = {
    "adds a channel": ([6], lambda own, x: own.a(own.c(x.unsqueeze(1)).relu().mean(-1))),
    "indexes": ([6], lambda own, x: own.a(own.c(x[:, None]).relu().max(dim=2)[0])),
    "unflattens": ([6], lambda own, x: own.a(own.c(x.unflatten(1, (1, 6))).max(2).values)),
    "pools in 2-D": ([1, 6], lambda own, x: own.a(own.c(x).unsqueeze(2).mean((2, 3)))),
    "permutes": ([1, 6], lambda own, x: own.a(F.avg_pool1d(own.c(x), 4).permute(0, 2, 1))),
}


@pytest.mark.parametrize(("inputs", "forward"), SPOTTERS.values(), ids=SPOTTERS)
def test_a_model_that_lays_out_its_own_signal_goes_both_ways(inputs, forward):
    model = seeded(Calls(forward, c=nn.Conv1d(1, 4, 3), a=nn.Linear(4, 3))).double()
    study, x = vs.from_network(model, inputs), patterns(inputs)
    study = study.replace({"run.initial_weights": model, "run.dies": 1})
    assert_allclose(on_chip(study, x), outputs_of(model, x).reshape(-1, 3), atol=1e-9)
    study = study.replace(MISMATCH)
    vs.simulate(study).load_into(model, effective=True)
    assert_allclose(on_chip(study, x), outputs_of(model, x).reshape(-1, 3), atol=1e-9)


@pytest.mark.parametrize("change", [lambda x: x.transpose(1, 2), lambda x: x[:, :, :3]])
def test_a_model_that_reorders_or_cuts_its_signal_is_refused(change):
    model = Calls(lambda own, x: own.c(change(x)), c=nn.Conv1d(4, 2, 3))
    with pytest.raises(vs.InputError, match=r"in Calls\.forward: reorders values"):
        vs.from_network(model, [4, 4])


def test_a_lazy_layer_that_never_ran_is_given_no_random_weights():
    with pytest.raises(vs.InputError, match="no weights"):
        vs.from_network(nn.LazyLinear(3), 4)


def test_the_weights_as_read_are_those_of_the_conditions_at_the_end():
    model, x = two_layers().double(), patterns([4])
    corners = {"room": {}, "hot": {"chip.synapse.gain": 2}}
    moving = {"sweep.corners": corners, "run.conditions": [[0, "room"], [2, "hot"]]}
    learning = {"task.data": (x, patterns([3])), "learner.eta": 1e-3, "run.steps": 4}
    result = vs.simulate(vs.from_network(model, 4).replace(moving | learning | {"run.dies": 1}))
    result.load_into(model, effective=True)
    assert_allclose(model[0].weight.detach(), 2 * result.state_dict()["0.weight"])


def test_a_pruned_model_gives_the_weights_that_are_left():
    from torch.nn.utils import prune

    model, x = two_layers().double(), patterns([4])
    prune.l1_unstructured(model[0], "weight", 0.5)
    wanted = model(torch.tensor(x)).detach()
    assert_allclose(on_chip(vs.from_network(model, 4), x), wanted, atol=1e-9)


def test_the_models_names_are_kept_only_for_its_own_tensors():
    model = two_layers()
    result = vs.simulate(vs.from_network(model, 4).replace({"run.dies": 1}))
    assert list(result.state_dict()) == list(model.state_dict())
    scaled = Calls(lambda own, x: own.net(x / 255), net=model)
    assert (
        vs.from_network(scaled, 4)
        .run.initial_weights.tensors.keys()
        .isdisjoint(scaled.state_dict())
    )


def residual(own, x):
    return x + own.b(own.a(x).relu())


def through_numpy(own, x):
    x = own.a(x)
    x.numpy()[:] **= 2
    return own.b(x)


def by_the_data(own, x):
    return own.b(own.a(x) * x.tolist()[0][0])


def chain(*parts):
    return nn.Sequential(*parts)


@pytest.mark.parametrize(
    ("model", "inputs", "words"),
    [
        (chain(nn.Linear(4, 4), dense(residual)), 4, r"add in '1' \(Calls\): .* residual"),
        (dense(lambda own, x: [own.a(x), own.b(x)][1]), 4, "linear in 'b' .* earlier signal"),
        (nn.TransformerEncoderLayer(4, 2, 8), [3, 4], "attention_forward in 'self_attn'"),
        (chain(nn.Linear(4, 4), nn.LayerNorm(4)), 4, "layer_norm in '1'"),
        (Calls(lambda own, x: own.memory(x)[0], memory=nn.LSTM(4, 4)), [3, 4], "in 'memory'"),
        (dense(lambda own, x: own.a(own.a(x).tanh())), 4, "'a' .* earlier layer's weights"),
        (dense(lambda own, x: own.a(x).to(torch.int64)), 4, "to in Calls.forward"),
        (dense(lambda own, x: own.a(x).T), 4, "T in Calls.forward"),
        (dense(lambda own, x: torch.add(own.a(x), 1, alpha=2)), 4, "add in .* arguments"),
        (dense(lambda own, x: own.a(x).softmax(0)), 4, "softmax .* not over"),
        (dense(lambda own, x: own.b(own.a(x).softmax(1))), 4, "'b' .* follows softmax"),
        (dense(lambda own, x: (own.a(x), 1)), 4, "returns a tuple"),
        (dense(through_numpy), 4, "misses the model's own outputs"),
        (dense(by_the_data), 4, "misses the model's own outputs"),
        (chain(nn.Linear(4, 4), nn.ReLU(), nn.Tanh()), 4, "tanh in '2'"),
        (chain(nn.Linear(4, 4), nn.ReLU(), nn.BatchNorm1d(4)), 4, "batch_norm in '2' .* last"),
        (chain(nn.Linear(4, 4), nn.BatchNorm1d(4, track_running_stats=False)), 4, "own mean"),
        (chain(nn.Linear(4, 2)), [3, 4], r"'0' .* shape \(3, 4\) at a time"),
        (chain(nn.Linear(4, 2)), 3, r"'0' \(Linear\): .* \(3,\).* 4x2"),
        (chain(nn.Conv2d(1, 2, 5)), [1, 3, 3], r"'0' \(Conv2d\): .* \(1, 3, 3\).* \(5 x 5\)"),
        (chain(nn.Conv2d(2, 2, 3, groups=2)), [2, 8, 8], "conv2d in '0' .* groups = 2"),
        (chain(nn.Conv1d(2, 2, 3, dilation=2)), [2, 8], "conv1d in '0' .* dilation"),
        (chain(nn.Conv1d(2, 2, 3, padding=1, padding_mode="reflect")), [2, 8], "pad in '0'"),
        (chain(nn.Conv2d(1, 2, 1), nn.MaxPool2d(3, 2)), [1, 8, 8], "'1' .* side by side"),
        (chain(nn.Conv2d(1, 2, 1), nn.MaxPool2d(3, ceil_mode=True)), [1, 8, 8], "'1' .* not full"),
        (chain(nn.Conv1d(1, 2, 1), nn.AvgPool1d(2), nn.ReLU()), [1, 8], "'2' .* mean pooling"),
        (chain(nn.BatchNorm1d(1), nn.Conv1d(1, 2, 3, padding=1)), [1, 8], "'1' .* the padding"),
        (chain(nn.ZeroPad1d((2, 0)), nn.Conv1d(1, 2, 3)), [1, 8], r"'1' .* \(2,\) ahead"),
        (chain(nn.Conv1d(1, 2, 3), nn.ZeroPad1d(1), nn.ReLU()), [1, 8], "'2' .* follows padding"),
        (nn.Linear(4, 2, dtype=torch.cfloat), 4, "complex"),
        (nn.Flatten(), 4, "no dense layer"),
        (nn.Linear(4, 2), None, "inputs: is required"),
        (nn.Linear(4, 2), [0], "inputs"),
        ({"weight": [[1.0]]}, 1, "must be a torch.nn.Module or an ONNX file"),
    ],
)
def test_what_no_chip_does_is_refused_by_name_and_place(model, inputs, words):
    with pytest.raises(vs.InputError, match=words):
        vs.from_network(seeded(model) if isinstance(model, nn.Module) else model, inputs)


def test_a_module_as_the_initial_weights_is_folded():
    model = seeded(
        chain(nn.Linear(4, 5, bias=False), nn.BatchNorm1d(5), nn.Tanh(), nn.Linear(5, 3))
    )
    study, x = study_of(model), patterns([4])
    for each in (pickle.loads(pickle.dumps(study)), study):
        assert_allclose(on_chip(each, x), outputs_of(model, x), atol=1e-9)
    # From then on they are plain weights, so that a sweep may change the chip.
    study.replace({"chip.layers.0.neuron.activation": "relu"})


def test_a_chips_own_table_of_the_modules_activation_serves():
    model, x = two_layers(nn.SiLU), patterns([4])
    study = study_of(model, lambda z: z / (1 + np.exp(-z)))
    assert_allclose(on_chip(study, x), outputs_of(model, x), atol=1e-4)


@pytest.mark.parametrize(
    ("model", "chip", "words"),
    [
        (two_layers(), {"activation": "linear"}, "'0' .* has tanh .* layer 0 has linear"),
        (two_layers(nn.GELU), {"activation": lambda z: max(z, 0)}, "'0' .* has a curve"),
        (two_layers(), {"hidden": [6]}, r"\(5, 4\), but layer 0 .* \(6, 4\)"),
        (two_layers(), {"hidden": [5, 5]}, "has 2 layers"),
        (two_layers(), {"bias": False}, "chip.bias = true"),
        (chain(two_layers(), nn.Softmax(1)), {}, "softmax .*cross-entropy"),
        (dense(residual), {}, "residual"),
        (dense(by_the_data), {"hidden": [4], "outputs": 4, "activation": "linear"}, "misses"),
    ],
)
def test_a_module_as_the_initial_weights_is_refused_on_a_chip_that_differs(model, chip, words):
    with pytest.raises(vs.InputError, match=f"run.initial_weights: .*{words}"):
        vs.simulate(study_of(model, **chip))


@pytest.mark.filterwarnings("error::vlsi_sim.errors.StudyWarning")
def test_what_the_weights_as_read_leave_out_is_named():
    model = two_layers()
    study = vs.from_network(model, 4).replace(MISMATCH | {"chip.synapse.range": 9, "run.dies": 1})
    vs.simulate(study).load_into(model, effective=True)
    result = vs.simulate(study.replace({"chip.neuron.gain.mismatch": 0.1}))
    with pytest.warns(vs.StudyWarning, match=r"leave out chip\.neuron\.gain,"):
        result.load_into(model, effective=True)


def test_tensors_serve_as_data():
    model, x = two_layers().double(), torch.tensor(patterns([4]))
    assert (
        vs.simulate(vs.from_network(model, 4).replace({"task.data": (x, model(x))})).residual
        < 1e-20
    )


def test_weights_go_back_in_the_datas_own_units():
    model, x = two_layers().double(), 3 + 2 * patterns([4], 20)
    before = outputs_of(model, x)
    changes = {"task.data": (x, before), "task.scale": "standard", "run.dies": 1}
    result, other = vs.simulate(vs.from_network(model, 4).replace(changes)), seeded(model, 1)
    result.load_into(other)
    assert_allclose(outputs_of(other, x), before, atol=1e-9)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (two_layers(nn.ReLU), "relu as its activation"),
        (two_layers(bias=False), "'0' .* no bias"),
        (chain(two_layers(), nn.Linear(3, 3)), "3 layers"),
        (
            chain(*two_layers()[:2], nn.utils.parametrizations.weight_norm(nn.Linear(5, 3))),
            "'2' .* from other tensors",
        ),
    ],
)
def test_a_model_that_cannot_hold_the_die_is_left_as_it_was(model, words):
    result, x = vs.simulate(study_of(seeded(two_layers(), 1))), patterns([4])
    before = outputs_of(model, x)
    with pytest.raises(vs.InputError, match=words):
        result.load_into(model)
    assert (outputs_of(model, x) == before).all()
