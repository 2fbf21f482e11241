"""The guard: the shares at which the safe account is sure to keep its promise.

docs/guarantee.md derives these formulas.
"""

import math

from portfolio.arrays import Floats
from portfolio.compiled import finite, inner

NEGLIGIBLE = 1e-290
"""Values and weights below this count as nothing, so that dividing by them cannot overflow."""


@inner
def surplus(
    safe: Floats, benchmark: Floats, learner: Floats, floor: float, reserve: float
) -> tuple[float, float]:
    """What the safe account holds beyond its floors: the sum, and the sum of absolute amounts."""
    net, gross = 0.0, 0.0
    for i in range(len(safe)):
        extra = safe[i] - floor * benchmark[i] - reserve * learner[i]
        net += extra
        gross += abs(extra)
    return net, gross


@finite
def worst_shortfall(learner: Floats, benchmark: Floats) -> float:
    """The largest fraction by which any prices could leave these weights behind the benchmark's."""
    least = 1.0
    for i in range(len(learner)):
        ratio = learner[i] / max(benchmark[i], NEGLIGIBLE)
        least = min(least, ratio if benchmark[i] > NEGLIGIBLE else 1.0)
    return 1 - least


@inner
def guarded_share(
    share: float,
    spare: float,
    owed_benchmark: float,
    owed_learner: float,
    shortfall: float,
    cost: float,
    max_drop: float,
) -> float:
    """The share nearest to the combiner's that the promise allows.

    spare: what the surplus would fetch. owed: floor and reserve times the two accounts' values
    after their trades. cost: the largest. max_drop: infinite where none is assumed.
    """
    gross = 1.0
    assumed = (max_drop + 2 * cost) / (1 - cost)
    if assumed < shortfall:
        shortfall, gross = assumed, 2 / assumed - 1
    free = max(0.0, spare) / (1 + cost * gross)
    least_value = owed_benchmark + owed_learner + free
    if least_value <= NEGLIGIBLE:
        return share
    lowest = owed_learner / least_value
    highest = lowest + free / least_value / shortfall if shortfall > 0 else math.inf
    # Far behind the learner, the benchmark's part is smaller than the rounding of a share near 1.
    return min(max(share, lowest), highest * (1 - 1e-14), 1.0)
