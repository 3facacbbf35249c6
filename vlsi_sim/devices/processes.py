"""Pelgrom coefficients of three open processes, as their design kits' model files give them."""

from typing import Any, NamedTuple


class Coefficients(NamedTuple):
    """The Pelgrom coefficients of one device, not a pair: σ = coefficient/√(area in µm²)."""

    kit_name: str
    a_vt: float
    """Threshold voltage, in mV·µm."""
    a_beta: float = 0.0
    """Current factor, in %·µm. 0 where the kit gives none."""
    a_voff: float = 0.0
    """Subthreshold offset voltage, in mV·µm. 0 where no figure is included."""
    extra_width: float = 0.0
    """What the kit adds to the drawn width before it takes the area, in µm."""
    extra_length: float = 0.0
    least_width: float = 0.0
    """Where the kit's models start, in µm."""
    least_length: float = 0.0
    width_spread: float = 0.0
    """Standard deviation of the width, whatever the area, in µm."""
    length_spread: float = 0.0
    a_oxide: float = 0.0
    """Oxide thickness, in %·µm. It joins `a_beta` above threshold, where the current follows it."""
    weak_a_vt: float | None = None
    """`a_vt` in weak inversion, where the kit has a second set of figures for that."""
    voff_shares: tuple[tuple[float, float], ...] = ()
    """Points (gm/Id, the share of `a_voff` that acts there), fitted to the kit's mirrors."""


_GF180MCU = {"extra_width": 0.1, "extra_length": -0.15, "least_width": 0.22, "least_length": 0.28}
_SG13G2 = {"least_width": 0.15, "least_length": 0.13, "width_spread": 4e-3, "length_spread": 2e-3}


def _device(kit_name: str, a_vt: float, a_beta: float, sizes: dict[str, Any]) -> Coefficients:
    return Coefficients(kit_name, a_vt, a_beta, **sizes)


PROCESSES: dict[str, dict[str, Coefficients]] = {
    # google/skywater-pdk-libs-sky130_fd_pr @ f62031a, *mismatch.corner.spice
    "sky130": {
        "nmos": Coefficients(
            "nfet_01v8",
            a_vt=3.356,
            a_oxide=0.344,
            a_voff=7.0,
            least_width=0.36,
            least_length=0.15,
            voff_shares=((5, 0.38), (10, 0.52), (20, 0.88), (25, 1.0)),
        ),
        "pmos": Coefficients(
            "pfet_01v8",
            a_vt=5.856,
            a_voff=15.0,
            least_width=0.42,
            least_length=0.15,
            weak_a_vt=8.856,
            voff_shares=((10, 0.0), (20, 0.83)),
        ),
    },
    # google/globalfoundries-pdk-libs-gf180mcu_fd_pr @ 9f992d5, sm141064.ngspice (pair values/√2)
    "gf180mcu": {
        "nmos": _device("nmos_3p3", 5.05, 0.496, _GF180MCU),
        "pmos": _device("pmos_3p3", 4.71, 0.200, _GF180MCU),
    },
    # IHP-GmbH/IHP-Open-PDK @ 5cccb16, sg13g2_moslv_mismatch.lib
    "sg13g2": {
        "nmos": _device("sg13_lv_nmos", 3.9, 0.5, _SG13G2),
        "pmos": _device("sg13_lv_pmos", 2.2, 0.33, _SG13G2),
    },
}
