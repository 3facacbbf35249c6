"""The one set of options under which every kernel is compiled."""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.cgutils import do_boundscheck
from numba.extending import intrinsic

from vlsi_sim.engine.machine.linking import FragmentCompiler, ProgramCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

CHECKED = os.environ.get("VLSI_SIM_CHECKED") == "1"
"""Whether every access to an array or a list is tested, so that a slip raises an IndexError."""

_OPTIONS: dict[str, Any] = {
    # Reference counts would cost many times the arithmetic. Without them nothing may allocate.
    "_nrt": False,
    # Checks for division by zero would stop loops from vectorising.
    "error_model": "numpy",
    # Every operation rounds as it is written, so a die gets the same bits in a lane as alone.
    "fastmath": False,
    "no_cfunc_wrapper": True,
    "boundscheck": CHECKED,
}
_INNER = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": FragmentCompiler}


def entry_point(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL."""
    options = _OPTIONS | {"nogil": True, "pipeline_class": ProgramCompiler}
    return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile a function that only other kernels call."""
    # Unless told otherwise, it would inherit `forceinline` from the first caller that has it.
    return cast(Function, numba.njit(**_INNER, forceinline=False)(function))


def reordering(function: Function) -> Function:
    """Compile a kernel whose sums LLVM may reorder. No study that uses it can run in lanes."""
    # Not the blanket flag, which assumes that nothing is NaN and so hides divergence.
    options = _INNER | {"fastmath": {"contract", "reassoc"}}
    return cast(Function, numba.njit(**options, forceinline=False)(function))


def inlined(function: Function) -> Function:
    """Compile a kernel that is cheaper than a call, or sits inside a loop that must vectorise."""
    return cast(Function, numba.njit(**_INNER, forceinline=True)(function))


def view(function: Function) -> Function:
    """Paste a function into its callers, the only way to return part of an array uncounted."""
    return cast(Function, numba.njit(**_INNER, inline="always")(function))


def primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Define a function by the LLVM instructions that it stands for."""
    return cast(Callable[..., Any], intrinsic(definition))


def check_bounds(context: Any, builder: Any, first: Any, count: Any, size: Any) -> None:
    """In checked mode, generate the test that 0 ≤ first ≤ first + count ≤ size."""
    if CHECKED:
        end = builder.add(first, count)
        for value, limit in ((first, end), (end, size)):
            do_boundscheck(context, builder, value, builder.add(limit, limit.type(1)))
