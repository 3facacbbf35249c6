"""What if the array grows, the comparator gets smaller, or the rule changes?

Run it as `python examples/what_if.py`. Interrupt it and run it again, and it carries on.
`--quick` makes it coarse. The readout's noise and the full scales are assumed figures.
"""

import sys

import vlsi_sim as vs

sys.stdout.reconfigure(encoding="utf-8")  # Redirected on Windows, it would have no η.

QUICK = "--quick" in sys.argv
NAME = "what_if_quick" if QUICK else "what_if"
WIDTH = "chip.readout.offset.mismatch.width"

pair = vs.Transistors(process="sky130", device="nmos", width=4, length=1, gm_id=10)
study = vs.Study(
    chip=vs.Chip(
        inputs=12,
        outputs=8,
        readout=vs.Readout(full_scale="0.5V", offset=vs.Variation(mismatch=pair, noise="0.5mV")),
    ),
    learner=vs.NodePerturbation(sigma=0.03),
    run=vs.Run(dies=8 if QUICK else 100),
    spec=vs.Spec(error=0.015),
)

# First by theory alone: how far can the array grow at each learning rate?
count = 5 if QUICK else 41
growing = {
    "chip.outputs": [2, 4, 8, 16, 32, 64],
    "learner.eta": {"from": 1e-4, "to": 1e-1, "points": count, "scale": "log"},
}
sizes = vs.sweep(study.replace({"sweep": growing}), theory_only=True)
allowed = sizes["learner.eta"].where(sizes["within_spec"] == 1).max("learner.eta")
print("The highest η that meets the specification, by theory:")
print(allowed.to_series().to_string(float_format="{:.2g}".format), end="\n\n")

# Then with simulated dies: how small may the comparator's input pair be, under each rule?
shrinking = {"learner.rule": ["node", "weight"], WIDTH: [1, 16] if QUICK else [1, 4, 16, 64, 256]}
with vs.ProgressBar() as bar:
    widths = vs.sweep(study.replace({"sweep": shrinking}), out=f"{NAME}.nc", progress=bar)
print(widths)

widths.plot(f"{NAME}_widths.png")
if not QUICK:
    sizes.plot(f"{NAME}_sizes.png")
