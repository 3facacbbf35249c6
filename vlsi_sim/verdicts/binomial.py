"""What a count of good dies shows about the yield."""

import bisect
import math
import numbers

from vlsi_sim.errors import InputError, brief
from vlsi_sim.support.statistics import CONFIDENCE

_TAIL = (1 - CONFIDENCE) / 2


def interval(passed: int, dies: int) -> tuple[float, float]:
    """Clopper and Pearson's exact interval, which errs on each side at most once in 40."""
    from scipy.special import betaincinv

    low = betaincinv(passed, dies - passed + 1, _TAIL) if passed else 0.0
    high = betaincinv(passed + 1, dies - passed, 1 - _TAIL) if passed < dies else 1.0
    return float(low), float(high)


def count_reaching(target: float, dies: int) -> int:
    """The rank of the die that a limit must let pass, for a true yield of the target on average.

    A limit set by the k-th best of n dies is met by k/(n + 1) of all dies, and not by k/n.
    """
    return bisect.bisect_left(range(dies), target, key=lambda rank: rank / (dies + 1))


def check_resolvable(target: float, dies: int) -> None:
    """Even a limit that lets all n dies pass is met by only n/(n + 1) of all dies."""
    if target <= dies / (dies + 1):
        return
    fewest = max(math.floor(target / (1 - target)) - 1, 1)
    while fewest / (fewest + 1) < target:
        fewest += 1 + fewest // 10**6
    raise InputError(
        f"run.dies = {dies:,}: too few to find the limit for a yield of {100 * target:.10g}%. The "
        f"worst of them marks only the {100 * dies / (dies + 1):.4g}% point. Set run.dies to "
        f"{fewest:,} at the least, or to {fewest_demonstrating(target):,} for a safe value too"
    )


def fewest_demonstrating(target: float) -> int:
    """The fewest dies that can show the target, if all of them pass."""
    return math.ceil(math.log(_TAIL) / math.log(target))


def count_demonstrating(target: float, dies: int) -> int | None:
    """The fewest good dies whose whole interval reaches the target; None if all would not do."""
    count = bisect.bisect_left(range(dies + 1), target, key=lambda each: interval(each, dies)[0])
    return count if count <= dies else None


def check_target(target: object) -> None:
    if not isinstance(target, numbers.Real) or not 0 < float(target) < 1:
        raise InputError(
            f"target yield = {brief(target)}: must be above 0 and below 1, as in 0.95 for 95%. "
            "No number of dies can demonstrate 100%"
        )
