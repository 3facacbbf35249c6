"""The memory that one die takes while it trains."""

import math

from vlsi_sim.study import Study


def working_bytes(study: Study) -> float:
    """A generous estimate of the memory that one die takes while it trains."""
    chip = study.chip
    effects = list(study.placements())
    synapses = [chip.layer(index).synapse for index in range(chip.depth)]
    stored = any(synapse.range or synapse.stuck for synapse in synapses)
    pulsed = any(synapse.update.pulse for synapse in synapses)
    varied = {placed.name for placed in effects if placed.extent == "weight"}
    measured = varied & {
        f"synapse.{n}" for n in ("gain", "offset", "input_offset", "output_offset")
    }
    arrays = 9 + 14 * stored + 12 * pulsed + 4 * (len(varied) + len(measured))
    arrays += 9 * has_wires(study) + 3 * max((s.bits or 0) * (s.bit_mismatch > 0) for s in synapses)
    slow = [p.variation for p in effects if p.extent == "weight" and p.variation.has_slow_noise]
    arrays += sum(2 * (each.flicker_decades + 10) for each in slow)
    # A surface's coefficients are there twice while they are laid out.
    arrays += max(2 * (s.surface.degree + 2) ** 2 if s.surface else 0 for s in synapses)
    widths = study.task.teacher_widths(chip)
    teacher = sum(math.prod(widths[index : index + 2]) for index in range(len(widths) - 1))
    arrays += 2 + 20 * ("angle" in study.run.record)
    # Up to 128 patterns go through a large chip at once, in training and in measuring.
    rows = 128 * 8 * (sum(chip.widths) + sum(widths)) * (chip.weight_count > 1000)
    return 8 * (arrays * chip.weight_count + 2 * teacher + rows) + 16e3 * (
        2 * chip.depth + len(effects)
    )


def has_wires(study: Study) -> bool:
    return any(study.chip.layer(index).array.has_wires for index in range(study.chip.depth))


def driven_bytes(study: Study) -> float:
    """The same for a die that Python drives, with room for a rule's own arrays."""
    return working_bytes(study) + 8 * 8 * study.chip.weight_count + 60e3 * study.chip.depth
