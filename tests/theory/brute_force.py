"""The moments of a tiny chip, from multiplying out its learning rule term by term.

It shares nothing with `vlsi_sim.theory`. With s = (W, 1), a step is s ← s − η·U·s + write noise,
and the whole second moment of s is carried as one dense vector.
"""

from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.sparse import coo_array

from tests.theory.polynomials import Polynomial, Variables, weight
from vlsi_sim.fabrication import Wafer
from vlsi_sim.study import Study


class Circuit:
    """The equations of one die, on arrays of polynomials."""

    def __init__(self, study: Study, die: int) -> None:
        self.study, self.wafer, self.variables = study, Wafer(study, [die]), Variables()
        self.shape = study.chip.outputs, study.chip.inputs
        self.weights = np.array([weight(k) for k in range(np.prod(self.shape))]).reshape(self.shape)

    def noise(self, shape: tuple[int, ...], kind: str = "normal") -> Any:
        draws = [self.variables.fresh(kind) for _ in range(int(np.prod(shape)))]
        return np.array(draws).reshape(shape)

    def draw(self, name: str) -> Any:
        placed = self.study.place(name)
        spread = np.asarray(placed.variation.noise)
        return np.asarray(self.noise(placed.shape) * spread + self.wafer.static(name)[0])

    def inputs(self) -> Any:
        count = self.shape[1]
        return np.linalg.cholesky(self.study.task.covariance(count)) @ self.noise((count,))

    def miss(self, stimulus: Any, on_weights: Any = 0.0, on_neurons: Any = 0.0) -> Any:
        """y − w*·stimulus, in one pass."""
        read = self.weights + self.draw("synapse.offset") + on_weights
        return read @ stimulus + self.draw("neuron.offset") + on_neurons

    def reported_error(self) -> Any:
        miss = self.miss(self.inputs())
        return miss @ miss * 0.5

    def update(self, chosen: Any) -> Any:
        """−Δw/η, in a step that perturbs and writes the sites where `chosen` is 1."""
        learner, x = self.study.learner, self.inputs()
        stimulus, copy = x + self.draw("stimulus.error"), x + self.draw("eligibility.input")
        label = self.noise(self.shape[:1]) * self.study.task.label_noise
        if learner.rule == "gradient":
            return np.outer(self.miss(stimulus) - label, copy) * chosen

        def error(perturbation: Any) -> Any:
            where = "on_neurons" if learner.rule == "node" else "on_weights"
            miss = self.miss(stimulus, **{where: perturbation}) - label
            return miss @ miss * 0.5

        kind = "sign" if learner.distribution == "binary" else "normal"
        zeta = self.noise(chosen.shape, kind) * learner.sigma * chosen
        perturbed = error(zeta + self.draw("perturbation.error"))
        if learner.baseline == "two-sided":
            difference = (perturbed - error(zeta * -1 + self.draw("perturbation.error"))) * 0.5
        else:
            difference = perturbed - error(self.draw("perturbation.leak"))
        readout = (difference + self.draw("readout.offset").item()) * learner.sigma**-2
        eligibility = (zeta + self.draw("eligibility.perturbation")) * chosen
        return (np.outer(eligibility, copy) if learner.rule == "node" else eligibility) * readout


class BruteForce:
    """Exact results for one die of a study."""

    def __init__(self, study: Study, die: int = 0) -> None:
        circuit = Circuit(study, die)
        self.count = count = circuit.weights.size
        sites = circuit.shape[:1] if study.learner.rule == "node" else circuit.shape
        is_serial = study.learner.schedule == "serial"
        choices = np.eye(np.prod(sites)).reshape(-1, *sites) if is_serial else [np.ones(sites)]
        means, seconds = zip(*(self._moments(circuit.update(c)) for c in choices), strict=True)
        self.mean, identity = np.mean(means, axis=0), np.eye(count + 1)
        self.drift = np.kron(self.mean, identity) + np.kron(identity, self.mean)
        self.noise = np.mean(seconds, axis=0)
        write = np.broadcast_to(study.chip.synapse.update.offset.noise, circuit.shape)
        self.writes = np.diag(np.append(write**2 / len(choices), 0)).ravel()
        form = np.zeros((count + 1, count + 1))
        for (weights, basis), factor in circuit.reported_error().orthonormal().items():
            if not basis:
                form[(*weights, count, count)[:2]] += factor
        self.error = form.ravel()

    def _moments(self, update: Any) -> tuple[Any, Any]:
        """E[U] and E[U ⊗ U]."""
        size, columns, entries = self.count + 1, {(): 0}, []
        for row, polynomial in enumerate(update.ravel()):
            for (weights, basis), factor in Polynomial.of(polynomial).orthonormal().items():
                (source,) = weights or (self.count,)  # Fails unless the update is affine in W.
                entries.append(
                    (factor, row * size + source, columns.setdefault(basis, len(columns)))
                )
        factors, *places = zip(*entries, strict=True)
        table = coo_array((factors, places), shape=(size**2, len(columns))).tocsr()
        second = (table @ table.T).toarray().reshape((size,) * 4).transpose(0, 2, 1, 3)
        return table[:, [0]].toarray().reshape(size, size), second.reshape(size**2, size**2)

    def generator(self, eta: float) -> Any:
        return self.drift - eta * self.noise

    def decay(self, eta: float) -> float:
        """(1 − α)/η, from the block that maps W·Wᵀ to itself."""
        size, own = self.count + 1, slice(self.count)
        block = self.generator(eta).reshape((size,) * 4)[own, own, own, own]
        return float(np.linalg.eigvals(block.reshape(self.count**2, -1)).real.min())

    def eta_max(self) -> float:
        if self.decay(0) <= 0:
            return 0.0
        high = 1.0
        while self.decay(high) > 0:
            high *= 10
        while self.decay(high / 10) <= 0:
            high /= 10
        return float(brentq(self.decay, high / 10, high, xtol=1e-14 * high))

    def residual(self, eta: float, writes: bool = True) -> float:
        generator = self.generator(eta)
        source = writes * self.writes[:-1] / eta - generator[:-1, -1]
        return float(self.error @ np.append(np.linalg.solve(generator[:-1, :-1], source), 1))

    def bias(self, eta: float) -> float:
        """The error at the mean weights, and all that write noise adds."""
        state = np.append(np.linalg.solve(self.mean[:-1, :-1], -self.mean[:-1, -1]), 1)
        from_writes = self.residual(eta) - self.residual(eta, writes=False)
        return float(self.error @ np.kron(state, state)) + from_writes

    def curve(self, eta: float, mean: Any, variance: float, steps: list[int]) -> list[float]:
        """From independent weights W of this mean and variance."""
        state = np.append(mean, 1)
        moment = np.outer(state, state) + variance * np.diag(np.arange(len(state)) < self.count)
        step = np.eye(len(self.error)) - eta * self.generator(eta)
        step[:, -1] += self.writes
        return [self.error @ np.linalg.matrix_power(step, t) @ moment.ravel() for t in steps]
