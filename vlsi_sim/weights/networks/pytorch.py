"""Runs a copy of a PyTorch module, and notes each call that its signal goes through."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from vlsi_sim.devices.components.convolution import Sizes
from vlsi_sim.errors import InputError, brief
from vlsi_sim.support.statistics import Array
from vlsi_sim.weights.networks.network import ImportedNetwork, probes
from vlsi_sim.weights.networks.operations import (
    BRANCHES,
    JOINS,
    NO_CHIP_HAS_IT,
    UnsupportedError,
    Weighted,
    at,
)
from vlsi_sim.weights.networks.pytorch_calls import CASTS, KNOWN, operation_of

PATTERNS = 5


class MisfitError(InputError):
    """The model itself fails on inputs of that shape."""


def for_inference(model: Any) -> Any:
    """A copy in float64 and on the CPU, which leaves the user's model as it is."""
    if isinstance(model, torch.jit.ScriptModule):
        raise InputError("a TorchScript module hides its calls. Give the module that it came from")
    if any(map(torch.nn.parameter.is_lazy, model.parameters())):
        raise InputError("the model has lazy layers that have never run, and so have no weights")
    if any(each.is_complex() for each in model.parameters()):
        raise InputError("the model has complex weights, and a chip's are real")
    # PyTorch copies no tensor that was worked out from others, such as a pruned weight.
    kept = (each for module in model.modules() for each in vars(module).values())
    derived = {id(t): t.detach().clone() for t in kept if torch.is_tensor(t) and not t.is_leaf}
    try:
        return copy.deepcopy(uncompiled(model), derived).to("cpu", torch.float64).eval()
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"the model cannot be copied: {error}") from None


def uncompiled(model: Any) -> Any:
    """What `torch.compile` has wrapped."""
    return getattr(model, "_orig_mod", model)


def read(model: Any, inputs: Sizes) -> ImportedNetwork:
    """The layers of a copy `for_inference`, as views of its tensors."""
    # The outputs are those of other inputs, so that a check finds calls that depend on the data.
    network, again = (_recorded(model, probes(PATTERNS, inputs, seed)) for seed in (0, 1))
    network.inputs, network.outputs = again.inputs, again.outputs
    return network


def read_for(model: Any, inputs: Sizes) -> ImportedNetwork:
    """A network on a chip's inputs, which `forward` may make from flat ones, or give a channel."""
    try:
        return read(model, inputs)
    except MisfitError:
        for shape in (inputs[inputs[0] == 1 :], (math.prod(inputs),)):
            with suppress(MisfitError):
                return read(model, shape or inputs)
        raise


def _recorded(model: Any, x: Array) -> ImportedNetwork:
    recorder = _Recorder(model, x)
    try:
        with recorder.hooks(), torch.no_grad(), recorder:
            result = model(recorder.signal)
    except InputError:
        raise
    except Exception as error:
        shape = tuple(recorder.signal.shape[1:])
        origin = f", from inputs of shape {x.shape[1:]}" * (shape != x.shape[1:])
        raise MisfitError(
            f"{recorder.modules[-1]}: fails on patterns of shape {shape}{origin}: {error}"
        ) from None
    if result is not recorder.signal:
        given = "another" if torch.is_tensor(result) else f"a {type(result).__name__}"
        raise InputError(f"the model must return the tensor of its last call, but returns {given}")
    recorder.network.finish()
    return recorder.network


class _Recorder(TorchFunctionMode):  # type: ignore[misc]
    """Sees every call of PyTorch, whether a module makes it or `forward` itself."""

    def __init__(self, model: Any, x: Array) -> None:
        super().__init__()
        self.network, self.signal, self._model = ImportedNetwork(x), torch.tensor(x), model
        self.modules = ["the model"]
        """Those that are running, from the outermost on."""
        self._signals = {id(self.signal): self.signal}
        """All so far. They are kept, so that no other tensor gets the same id."""
        self._names = {id(each): name for name, each in model.named_parameters()}

    def hooks(self) -> ExitStack:
        hooks = ExitStack()
        for name, module in self._model.named_modules():
            kind = type(module).__name__
            enter = partial(self._enter, f"{brief(name)} ({kind})" if name else f"{kind}.forward")
            hooks.push(module.register_forward_pre_hook(enter))
            hooks.push(module.register_forward_hook(self._leave))
        return hooks

    def _enter(self, label: str, *_: Any) -> None:
        self.modules.append(label)

    def _leave(self, *_: Any) -> None:
        self.modules.pop()

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs, name = kwargs or {}, _name_of(function)
        signals = [each for each in _leaves([args, kwargs]) if id(each) in self._signals]
        if signals and "dropout" in name:
            return signals[0]
        result = returned = function(*args, **kwargs)
        if not signals or not (name == "setitem" or any(map(torch.is_tensor, _leaves(result)))):
            return result
        if name in CASTS and result.is_floating_point():  # The copy stays in float64.
            return args[0]
        with at(place := f"{name} in {self.modules[-1]}"):
            if name == "max" and isinstance(result, tuple):  # It gives the indices too.
                name, result = "amax", result[0]
            if len(signals) > 1:
                raise UnsupportedError(JOINS)
            if name not in KNOWN or not torch.is_tensor(result):
                raise UnsupportedError(NO_CHIP_HAS_IT)
            if signals[0] is not self.signal:
                raise UnsupportedError(BRANCHES)
            operation = operation_of(name, function, self.signal, args, kwargs)
            if isinstance(operation, Weighted) and name != "matmul":
                weight = args[1] if len(args) > 1 else kwargs["weight"]
                operation = operation._replace(key=self._names.get(id(weight)))
            self.network.take(place, operation, result.numpy())
        self.signal = self._signals[id(result)] = result
        return returned


def _name_of(function: Any) -> str:
    """One name for `relu`, `relu_` and the like. That of `x.T` is "T"."""
    if (name := getattr(function, "__name__", "a call")) == "__get__":
        name = getattr(function.__self__, "__name__", name)
    return str(name).strip("_")


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    else:
        yield value
