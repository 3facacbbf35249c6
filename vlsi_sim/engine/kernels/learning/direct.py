"""The rules that need no perturbation: Δw = −η·δ·(x + f)ᵀ, each with its own δ."""

from vlsi_sim.engine.kernels.arithmetic.rows import (
    FIRST,
    SignalRows,
    row,
    transposed_products,
)
from vlsi_sim.engine.kernels.chip.activations import LINEAR, STEP, scale_by_slope
from vlsi_sim.engine.kernels.chip.forward import LayerCircuit, Network
from vlsi_sim.engine.kernels.learning.plasticity import Plasticity
from vlsi_sim.engine.kernels.presentation import (
    Presentation,
    pass_loss_gradient,
    targets_of,
)
from vlsi_sim.engine.machine.apart import apart
from vlsi_sim.engine.machine.options import inlined, kernel

KERNELS = ("gradient", "delta", "perceptron", "hebbian")
GRADIENT, DELTA, PERCEPTRON, HEBBIAN = range(len(KERNELS))


@inlined
def apply_slopes(errors: SignalRows, layer: LayerCircuit, rows: int) -> None:
    """errors ← errors·φ′, in each row."""
    if layer.activation.kind == LINEAR:
        return
    signals = layer.passes[0]
    for index in range(rows):
        sums, outputs = row(signals.sums, index), row(signals.outputs, index)
        scale_by_slope(row(errors, index), layer.activation, sums, outputs)


@inlined
def backward(network: Network, layers: list[Plasticity], rows: int) -> None:
    """The backward pass: δ = φ′·Wᵀ·δ of the layer above, in each layer's postsynaptic rows.

    The last layer's must hold ∂E/∂y. It goes through the stored weights and ideal devices, since
    no rule knows the mismatch.
    """
    for depth in range(len(layers) - 1, -1, -1):
        layer = layers[depth]
        apply_slopes(layer.postsynaptic, network.layers[depth], rows)
        if depth:
            below = layers[depth - 1].postsynaptic
            transposed_products(network.blas, below, layer.weights, layer.postsynaptic, rows)


@kernel
def _hebbian_deltas(network: Network, layers: list[Plasticity], rows: int) -> None:
    """δ = −y"""
    for depth in range(len(layers)):
        for index in range(rows):
            delta = row(layers[depth].postsynaptic, index)
            outputs = row(network.layers[depth].passes[0].outputs, index)
            for k in range(len(delta)):
                delta[k] = -outputs[k]


@kernel
def _threshold_deltas(deltas: SignalRows, sums: SignalRows, targets: SignalRows, rows: int) -> None:
    """δ = v + ½ − target. A threshold has no slope, so the linear unit behind it is trained."""
    for index in range(rows):
        delta, v, target = row(deltas, index), row(sums, index), row(targets, index)
        for k in range(len(delta)):
            delta[k] = v[k] + 0.5 - target[k]


@apart
def find_deltas(
    rule: int, network: Network, layers: list[Plasticity], shown: Presentation, rows: int
) -> None:
    """Put δ in each layer's postsynaptic rows. The perceptron has one layer, and leaves φ′ out."""
    last, deltas = network.layers[len(layers) - 1], layers[len(layers) - 1].postsynaptic
    if rule == HEBBIAN:
        _hebbian_deltas(network, layers, rows)
    elif rule == DELTA and last.activation.kind == STEP:
        _threshold_deltas(deltas, last.passes[0].sums, targets_of(shown, FIRST), rows)
    else:
        for index in range(rows):
            pass_loss_gradient(row(deltas, index), shown, network, index)
        if rule != PERCEPTRON:
            backward(network, layers, rows)
