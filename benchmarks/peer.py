"""The engine beside hand-written JAX, in one run: python -m benchmarks.peer

It needs the extra `benchmarks`. JAX maps over the dies, scans over the steps in float64, and draws
its random numbers in blocks. Times are CPU nanoseconds for each die and step, the median of rounds
that alternate between the two. Both leave out compiling, fabrication and measuring.
"""

import os
import sys
import time
import warnings
from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np

import vlsi_sim as vs
from benchmarks.workloads import GAIN_MISMATCH, OFFSET_MISMATCH, RULES, SHAPES, SIGMA, study_of
from vlsi_sim.engine.lot import Lot

GOAL, ROUNDS = 4, 5
BLOCK_NUMBERS = 200_000
"""The random numbers of all dies that are drawn at a time, so that they stay in the cache."""
SHARE_OF_STEPS = 10
"""JAX makes a tenth of the steps, after which both must have come to about the same error."""


def fabricated(shape):
    random, sizes = np.random.default_rng(0), [(m, n) for n, m in pairwise(shape.widths)]

    def drawn(mean, spread, size):
        return jnp.array(random.normal(mean, spread, (shape.dies, *size)))

    weights, teacher = ([drawn(0, each[1] ** -0.5, each) for each in sizes] for _ in range(2))
    gains = [drawn(1, GAIN_MISMATCH, each) for each in sizes]
    return weights, (teacher, gains, [drawn(0, OFFSET_MISMATCH, each[:1]) for each in sizes])


def activities(shape, weights, x, shifts):
    """The inputs, and each layer's outputs. A row is a pattern."""
    signals = [x]
    for layer, shift in zip(weights, shifts, strict=True):
        # For one pattern, XLA is quicker with a sum of products than with a tiny matrix product.
        is_one = len(x) == 1
        sums = jnp.sum(layer * signals[-1], axis=1)[None] if is_one else signals[-1] @ layer.T
        signals.append(jnp.tanh(sums + shift) if shape.is_deep else sums + shift)
    return signals


def outer(post, pre):
    return post.T * pre if len(pre) == 1 else post.T @ pre


def error(y, target):
    return 0.5 * jnp.sum((y - target) ** 2) / len(y)


def as_read(shape, weights, die, x):
    """The chip's activities, and the teacher's answer."""
    teacher, gains, offsets = die
    read = [gain * each for gain, each in zip(gains, weights, strict=True)]
    return activities(shape, read, x, offsets), activities(shape, teacher, x, [0] * len(read))[-1]


def step(shape, rule, die, weights, draws):
    (x, *zetas), (teacher, gains, offsets) = draws, die
    signals, target = as_read(shape, weights, die, x)
    if rule == "gradient":
        changes, miss = [], (signals[-1] - target) / len(x)
        for layer, pre, post in reversed(list(zip(weights, signals, signals[1:], strict=False))):
            delta = miss * (1 - post**2) if shape.is_deep else miss
            changes, miss = [outer(delta, pre), *changes], delta @ layer
    else:
        moved = weights if rule == "weight" else offsets
        moved = [each + SIGMA * zeta for each, zeta in zip(moved, zetas, strict=True)]
        chip = (moved, die) if rule == "weight" else (weights, (teacher, gains, moved))
        scale = (
            error(as_read(shape, *chip, x)[0][-1], target) - error(signals[-1], target)
        ) / SIGMA
        if rule == "node":
            zetas = [outer(zeta, pre) for zeta, pre in zip(zetas, signals, strict=False)]
        changes = [scale * zeta for zeta in zetas]
    return [w - shape.eta(rule) * change for w, change in zip(weights, changes, strict=True)], None


def trainer(shape, rule, steps):
    """A compiled function that trains all dies, and the steps that it takes."""
    sizes = [(shape.batch, shape.widths[0])]
    if rule != "gradient":
        sizes += [
            (m, n) if rule == "weight" else (shape.batch, m) for n, m in pairwise(shape.widths)
        ]
    block = min(max(BLOCK_NUMBERS // (shape.dies * sum(map(np.prod, sizes))), 1), steps)

    def one_die(weights, die, key):
        def one_block(weights, key):
            keys = jax.random.split(key, len(sizes))
            draws = [jax.random.normal(k, (block, *s)) for k, s in zip(keys, sizes, strict=True)]
            return jax.lax.scan(partial(step, shape, rule, die), weights, draws)

        return jax.lax.scan(one_block, weights, jax.random.split(key, steps // block))[0]

    return jax.jit(jax.vmap(one_die)), int(steps // block * block)


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def compare(name, shape, rule):
    study, (weights, dies) = study_of(shape, rule), fabricated(shape)
    train, steps = trainer(shape, rule, shape.steps // SHARE_OF_STEPS)
    keys = jax.random.split(jax.random.key(0), shape.dies)

    def by_jax():
        return jax.block_until_ready(train(weights, dies, keys))

    def error_of(weights, die):
        signals, target = as_read(shape, weights, die, tests)
        return error(signals[-1], target)

    tests = np.random.default_rng(1).normal(size=(200, shape.widths[0]))
    theirs = float(jnp.mean(jax.jit(jax.vmap(error_of))(by_jax(), dies)))
    ours = vs.simulate(study.replace({"run.steps": steps}), threads=1).error[-1]
    rounds = []
    for _ in range(ROUNDS):
        by_engine = partial(Lot(study, range(shape.dies)).advance, shape.steps)
        rounds.append((seconds(by_jax) / steps, seconds(by_engine) / shape.steps))
    slow, fast = 1e9 * np.median(rounds, axis=0) / shape.dies
    ratio = np.median(np.divide(*np.transpose(rounds)))
    print(
        f"{name + ', ' + rule:32}{slow:12,.0f}{fast:10,.0f}{ratio:7.1f}×"
        f"    errors {theirs:.2g} and {ours:.2g}{'' if ratio >= GOAL else '  missed'}",
        flush=True,
    )
    return ratio >= GOAL


if __name__ == "__main__":
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    warnings.simplefilter("ignore")
    print(f"{'':32}{'JAX':>12}{'engine':>10}{'ratio':>8}")
    met = [compare(name, shape, rule) for name, shape in SHAPES.items() for rule in RULES]
    sys.exit(0 if all(met) else 1)
