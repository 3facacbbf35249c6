"""A call from a kernel into a user's Python, which takes the GIL for as long as it lasts."""

from vlsi_sim.engine.kernels.arithmetic.algebra import copy
from vlsi_sim.engine.machine.blocks import Integers, Vector, block
from vlsi_sim.engine.machine.options import kernel
from vlsi_sim.engine.machine.references import call


@block
class Callback:
    """A Python function that a kernel can call."""

    address: int
    """0 where there is nothing to call."""
    die: Integers
    """Which of the lot's dies this is."""
    returned: Integers
    """Set by the function as its last act, since ctypes would swallow its exception."""
    stop: Integers


@block
class UsersProduct:
    """A user's `multiply`, with the one row that it reads and the one that it fills."""

    callback: Callback
    inputs: Vector
    sums: Vector


@kernel
def call_back(callback: Callback) -> None:
    if callback.stop[0]:
        return
    callback.returned[0] = False
    call(callback.address, (callback.die[0],))
    if not callback.returned[0]:
        callback.stop[0] = True


@kernel
def multiply_in_python(model: UsersProduct, sums: Vector, inputs: Vector) -> None:
    copy(model.inputs, inputs)
    call_back(model.callback)
    copy(sums, model.sums)
