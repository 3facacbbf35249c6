"""The closed forms for white inputs, as the documentation states them."""

from dataclasses import dataclass

from tests.theory.studies import Kind


@dataclass(frozen=True)
class Formulas:
    """With d, and in parallel with Gaussian ζ also with g. `g_power` is Σ(mean² + noise²)."""

    kind: Kind
    m: int
    n: int
    sigma: float
    d_mean: float = 0.0
    d_noise: float = 0.0
    g_power: float = 0.0
    g_mean_power: float = 0.0

    @property
    def sites(self) -> int:
        return self.m if self.kind[0] == "node" else self.m * self.n

    @property
    def gamma(self) -> float:
        return self.g_power / self.sigma**2

    @property
    def k_and_a(self) -> tuple[float, float]:
        m, n, gamma = self.m, self.n, self.gamma
        return {
            ("gradient", "parallel", "gaussian"): (1, 0),
            ("gradient", "serial", "gaussian"): (1, 0),
            ("node", "parallel", "gaussian"): (m + 2 + gamma, (m + 2) * (m + 4 + gamma)),
            ("node", "parallel", "binary"): (m, m**2),
            ("node", "serial", "gaussian"): (3, 15),
            ("node", "serial", "binary"): (1, 1),
            ("weight", "parallel", "gaussian"): (
                m * n + 2 + gamma,
                (m + 2) * (n + 2) * (m * n + 4 + gamma),
            ),
            ("weight", "parallel", "binary"): (m * n, m * n * (m * n + 2 * m + 2 * n - 2)),
            ("weight", "serial", "gaussian"): (3, 45),
            ("weight", "serial", "binary"): (1, 3),
        }[self.kind]

    @property
    def eta_max(self) -> float:
        return 2 / (self.k_and_a[0] * (self.n + 2))

    def margin(self, eta: float) -> float:
        return 2 - self.k_and_a[0] * (self.n + 2) * eta

    def rate(self, eta: float) -> float:
        return eta * self.margin(eta) / (self.sites if self.kind[1] == "serial" else 1)

    def residual(self, eta: float) -> float:
        if self.kind[0] == "gradient":
            return 0.0
        (k, a), m, n, power, mu = self.k_and_a, self.m, self.n, self.sigma**2, self.d_mean
        readout = (self.d_noise**2 + mu**2) * (1 + self.gamma / self.sites)
        beta = eta * m * n * (a * power**2 + 4 * readout + 4 * k * mu * power) / (8 * power)
        if self.kind[0] == "weight":
            h = m * n / 2 + mu / power
            beta += h * self.g_mean_power * (h - eta * ((m + 2) * (n + 2) + 2 * mu / power))
        return beta / self.margin(eta)

    @property
    def sigma_optimal(self) -> float:
        return (4 * (self.d_noise**2 + self.d_mean**2) / self.k_and_a[1]) ** 0.25
