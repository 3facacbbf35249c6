"""Formulas as Werfel, Xie and Seung (2005) print them, where they differ from the exact ones.

They are here to be shown beside exact values. Nothing is predicted with them.
"""


def weight_residual(
    outputs: int, inputs: int, eta: float, sigma: float, d_mean: float = 0.0, d_noise: float = 0.0
) -> float:
    """The residual of sections 2.2 and 3.4, whose factor of σ⁴ is 8(M − 1)(N − 1) too large."""
    weights = outputs * inputs
    factor = weights * (outputs + 2) * (inputs + 2) + 12 * (weights + 2)
    readout = d_noise**2 + d_mean**2 + d_mean * sigma**2 * (weights + 2)
    margin = 2 - (inputs + 2) * (weights + 2) * eta
    return eta * weights * (sigma**4 * factor + 4 * readout) / (8 * sigma**2 * margin)


def serial_node_residual(outputs: int, inputs: int, eta: float, sigma: float) -> float:
    """The residual of section 3.3. It is |W|², which is twice the error."""
    return 15 * eta * sigma**2 * outputs * inputs / (4 * (2 - 3 * (inputs + 2) * eta))


def serial_weight_residual(outputs: int, inputs: int, eta: float, sigma: float) -> float:
    """The residual of section 3.3. It is |W|², which is twice the error."""
    return 45 * eta * sigma**2 * outputs * inputs / (4 * (2 - 3 * (inputs + 2) * eta))


def node_residual_with_d(
    outputs: int, inputs: int, eta: float, sigma: float, d_mean: float = 0.0
) -> float:
    """The residual of section 3.4, where σ_a and μ_a, which are 0, stand for σ_d and μ_d."""
    power = sigma**4 * (outputs + 2) * (outputs + 4) + 4 * d_mean * sigma**2 * (outputs + 2)
    margin = 2 - (outputs + 2) * (inputs + 2) * eta
    return eta * outputs * inputs * power / (8 * sigma**2 * margin)


def weight_eta_max_with_g(outputs: int, inputs: int, sigma: float, g_noise: float) -> float:
    """The bound on η of section 3.4, to leading order in M and N, with one noise for all of g."""
    return 2 * sigma**2 / (inputs * outputs * inputs * (sigma**2 + g_noise**2))


def weight_residual_with_g(
    outputs: int, inputs: int, eta: float, sigma: float, g_noise: float
) -> float:
    """The residual of section 3.4, to leading order in M and N, with one noise for all of g."""
    weights = outputs * inputs
    power = weights * (sigma**2 + g_noise**2)
    return eta * sigma**2 * weights**2 * power / (8 * (2 * sigma**2 - eta * inputs * power))
