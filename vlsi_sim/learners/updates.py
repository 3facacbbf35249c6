"""The arithmetic of an update that the rules' steps share. The dies lie along the first axis."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vlsi_sim.devices.effects import has_slots
from vlsi_sim.learners.dies import TrainableDies
from vlsi_sim.learners.learner import Learner
from vlsi_sim.support.statistics import Array

Factors = tuple[Sequence[Array], Sequence[Array]]
"""One pattern's postsynaptic and presynaptic factors, each with one array a layer."""


def outer_sums(scale: float | Array, patterns: Sequence[Factors]) -> list[Array]:
    """scale·Σ post·preᵀ over the patterns and uses, for each layer. The scale may differ by die."""
    scales, sums = np.asarray(scale).reshape(-1, 1), []
    for layer in range(len(patterns[0][0])):
        first, *others = (_outer_sum(scales, post[layer], pre[layer]) for post, pre in patterns)
        sums.append(sum(others, first))
    return sums


def _outer_sum(scales: Array, post: Array, pre: Array) -> Array:
    """scale·Σ post·preᵀ over the uses, which are the second axis where there are three."""
    if post.ndim == 2:
        return np.asarray(np.einsum("dm,dn->dmn", scales * post, pre))
    return scales[:, None] * (post.transpose(0, 2, 1) @ pre)


def _joined(scale: float, patterns: Sequence[Factors]) -> tuple[list[Array], list[Array]]:
    """Each layer's scale·post and pre, with all patterns and uses along the second axis."""
    posts, pres = (
        [
            np.hstack([each.reshape(len(each), -1, each.shape[-1]) for each in layer])
            for layer in zip(*side, strict=True)
        ]
        for side in zip(*patterns, strict=True)
    )
    return [scale * each for each in posts], pres


def added(totals: list[Array], terms: list[Array]) -> list[Array]:
    """The sum of two lists of arrays, layer by layer. An empty list has no terms yet."""
    return [total + term for total, term in zip(totals, terms, strict=True)] if totals else terms


def apply_outer(
    rule: Learner,
    dies: TrainableDies,
    state: dict[str, Any],
    scale: float,
    patterns: Sequence[Factors],
) -> None:
    """Apply the update scale·Σ post·preᵀ, by its factors where a layer has `slots`."""
    if has_slots(dies.study.chip):
        dies.write_outer(*_joined(scale, patterns))
    else:
        rule.apply(dies, state, outer_sums(scale, patterns))
