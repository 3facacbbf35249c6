"""Pelgrom coefficients of three open processes, as their design kits' model files give them."""

from typing import NamedTuple


class Coefficients(NamedTuple):
    """For one device, not a pair: σ = coefficient/√area, with the area in µm²."""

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


PROCESSES: dict[str, dict[str, Coefficients]] = {
    # google/skywater-pdk-libs-sky130_fd_pr @ f62031a, *__mismatch.corner.spice
    "sky130": {
        "nmos": Coefficients("nfet_01v8", 3.356, a_voff=7.0),
        "pmos": Coefficients("pfet_01v8", 5.856),
    },
    # google/globalfoundries-pdk-libs-gf180mcu_fd_pr @ 9f992d5, sm141064.ngspice (pair values/√2)
    "gf180mcu": {
        "nmos": Coefficients("nmos_3p3", 5.05, 0.496, extra_width=0.1, extra_length=-0.15),
        "pmos": Coefficients("pmos_3p3", 4.71, 0.200, extra_width=0.1, extra_length=-0.15),
    },
    # IHP-GmbH/IHP-Open-PDK @ 5cccb16, sg13g2_moslv_mismatch.lib
    "sg13g2": {
        "nmos": Coefficients("sg13_lv_nmos", 3.9, 0.5),
        "pmos": Coefficients("sg13_lv_pmos", 2.2, 0.33),
    },
}
