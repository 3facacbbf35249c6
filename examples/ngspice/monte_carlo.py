"""Run a Monte Carlo in ngspice, fit it, compare it with Pelgrom's law, and evaluate a chip."""

import shutil
import subprocess
import sys
from pathlib import Path

import vlsi_sim as vs

quick = "--quick" in sys.argv
if shutil.which("ngspice") is None:
    print("This example needs ngspice on the PATH. On Debian: apt-get install ngspice")
    sys.exit(0 if quick else 1)

netlist = Path(__file__).with_name("mismatch.cir").read_text(encoding="utf-8")
if quick:
    netlist = netlist.replace("repeat 1000", "repeat 200")
output = Path("mismatch.txt")
with output.open("w") as file:
    # Standard error stays apart, since merging it would garble the result lines.
    subprocess.run(
        ["ngspice", "-b"], input=netlist, text=True, stdout=file, stderr=subprocess.PIPE, check=True
    )

mirror = vs.fit_samples(output, "i(vout)", into="synapse.gain", nominal="10uA")
pair = vs.fit_samples(output, "v(offset)", into="neuron.offset", full_scale="0.5V")
gm_id = vs.fit_samples(output, "gm_id").mean

# The netlist's own sizes and coefficients.
law = vs.Transistors(width=4, length=2, a_vt=4, a_beta=1, gm_id=gm_id)
print(f"{mirror.count} trials at gm/Id = {gm_id:.2f} per volt, with 95% intervals:")
for name, fit, unit, size, expected in (
    ("mirror", mirror, "%", mirror.mean / 100, 100 * law.mirror_spread()),
    ("pair", pair, "mV", 1e-3, 1e3 * law.pair_offset()),
):
    low, high = (end / size for end in fit.std_interval)
    print(
        f"  {name}: ngspice {fit.std / size:.3f} {unit} ({low:.3f} to {high:.3f}),"
        f" Pelgrom's law {expected:.3f} {unit}"
    )

ideal = vs.Study(
    chip=vs.Chip(inputs=8, outputs=4),
    learner=vs.NodePerturbation(sigma=0.002),
    run=vs.Run(dies=20 if quick else 200),
)
study = ideal.replace(mirror.changes | pair.changes)
print(f"\n{vs.evaluate(study)}")
study.save("fitted_study.toml")
if not quick:
    pair.plot("offset.png")
