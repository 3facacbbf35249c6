"""Pelgrom coefficients of three open processes, as their design kits' model files give them."""

import math
from typing import Any, NamedTuple


class Bin(NamedTuple):
    """Sizes for which a kit has other coefficients. Each range, in µm, leaves out its upper end."""

    widths: tuple[float, float]
    lengths: tuple[float, float]
    coefficients: dict[str, Any]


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
    oxide_shift: float = 0.0
    """The gate voltage that goes with 1% of `a_oxide`, in mV, fitted to the kit's mirrors."""
    weak_a_vt: float | None = None
    """`a_vt` in weak inversion, where the kit has a second set of figures for that."""
    voff_shares: tuple[tuple[float, float], ...] = ()
    """Points (gm/Id, the share of `a_voff` that acts there), fitted to the kit's mirrors."""
    bins: tuple[Bin, ...] = ()

    def at_size(self, width: float, length: float) -> "Coefficients":
        """The coefficients of the bin that holds this size, in µm."""
        for (narrowest, too_wide), (shortest, too_long), own in self.bins:
            if narrowest <= width < too_wide and shortest <= length < too_long:
                return self._replace(**own)
        return self


_GF180MCU = {"extra_width": 0.1, "extra_length": -0.15, "least_width": 0.22, "least_length": 0.28}
_SG13G2 = {"least_width": 0.15, "least_length": 0.13, "width_spread": 4e-3, "length_spread": 2e-3}


def _device(kit_name: str, a_vt: float, a_beta: float, sizes: dict[str, Any]) -> Coefficients:
    return Coefficients(kit_name, a_vt, a_beta, **sizes)


PROCESSES: dict[str, dict[str, Coefficients]] = {
    # google/skywater-pdk-libs-sky130_fd_pr @ f62031a, *mismatch.corner.spice, and for the bins
    # *tt.pm3.spice
    "sky130": {
        "nmos": Coefficients(
            "nfet_01v8",
            a_vt=3.356,
            a_oxide=0.344,
            a_voff=7.0,
            least_width=0.36,
            least_length=0.15,
            voff_shares=((5, 0.38), (10, 0.52), (20, 0.88), (25, 1.0)),
            bins=(
                Bin((0, 0.52), (4, 8), {"a_vt": 7.356}),
                Bin((7, math.inf), (4, 8), {"a_vt": 7.356}),
            ),
        ),
        "pmos": Coefficients(
            "pfet_01v8",
            a_vt=5.856,
            a_oxide=0.444,
            oxide_shift=6.8,
            a_voff=15.0,
            least_width=0.42,
            least_length=0.15,
            weak_a_vt=8.856,
            voff_shares=((10, 0.0), (20, 0.83)),
            bins=(Bin((0, math.inf), (0, 0.5), {"a_vt": 7.356, "a_oxide": 0.644}),),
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
