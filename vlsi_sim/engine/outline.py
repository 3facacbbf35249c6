"""What decides how a die is wired, apart from the amounts that `Refills` changes."""

from vlsi_sim.devices import Chip, Variation
from vlsi_sim.devices.components.variation import AMPLITUDE
from vlsi_sim.devices.effects import FIELDS
from vlsi_sim.study import Study
from vlsi_sim.study.notes import effects_of, noted


def outline(study: Study) -> object:
    """A key that is equal for chips and rules with the same wiring.

    They differ only in η, σ, their variations' sizes and the fields that are `refilled`.
    """
    chip, learner = noted(study.chip, "outline", lambda: _of_chip(study.chip)), study.learner
    # As text, since a user's field may hold an array. The schedules are slow to print.
    others = repr(vars(learner) | dict.fromkeys(("eta", "sigma", "anneal")))
    return chip, type(learner), learner.anneal, others


def _of_chip(chip: Chip) -> object:
    # A user's model may have no setting of its own, so its class is all that tells of it.
    classes = [(each.path, each.layer, type(each.value)) for each in effects_of(chip)]
    # These are built from a range, or from bits.
    is_fixed = any(".array." in path or path.endswith(".bit_mismatch") for path, *_ in classes)
    return classes, [
        # A capacitor acts through the variations that it gives.
        [
            (name, _of_setting(name, value, is_fixed))
            for name, value in each.departures()
            if name != "layers" and ".capacitor." not in name
        ]
        for each in (chip, *chip.layers)
    ]


def _of_setting(name: str, value: object, is_fixed: bool) -> object:
    """As much of a value as the wiring depends on."""
    if isinstance(value, Variation):
        parts = value.has_mismatch, value.has("noise"), value.has("flicker"), value.has(AMPLITUDE)
        dwell = value.telegraph and value.telegraph.dwell
        return parts, dwell, value.flicker_decades, value.shared_noise
    field = FIELDS.get(name)
    if is_fixed or not (field and field.physics and field.physics.refilled):
        return value
    return field.is_whole and value == 1  # One bit is a comparator, which has other tallies.
