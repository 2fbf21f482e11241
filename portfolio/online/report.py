"""Both sides of a combiner's bounds, on the rounds that it has played."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from portfolio.arrays import Floats
from portfolio.online.combiners import ABProd, Combiner

_ROUNDING = 1e-7


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """Every array has one entry a round; regrets and bounds are totals up to that round.

    shares: A's weight in the mix, or its chance of being drawn.
    losses, losses_a, losses_b: what the combination, A and B lost.
    """

    combiner: Combiner
    shares: Floats
    losses: Floats
    losses_a: Floats
    losses_b: Floats

    @cached_property
    def regret_to_a(self) -> Floats:
        """The expected regret to A, which a mix under convex losses can only improve on."""
        return np.cumsum((1 - self.shares) * (self.losses_b - self.losses_a))

    @cached_property
    def regret_to_b(self) -> Floats:
        """The expected regret to B."""
        return np.cumsum(self.shares * (self.losses_a - self.losses_b))

    @property
    def bound_to_a(self) -> Floats:
        """What the combiner guarantees of `regret_to_a`."""
        return self._bounds[0]

    @property
    def bound_to_b(self) -> Floats:
        """What the combiner guarantees of `regret_to_b`."""
        return self._bounds[1]

    @property
    def held(self) -> bool:
        """Whether both regrets were within their bounds after every round."""
        return bool(
            (self.regret_to_a <= self.bound_to_a + _ROUNDING).all()
            and (self.regret_to_b <= self.bound_to_b + _ROUNDING).all()
        )

    @property
    def corollary(self) -> tuple[float, float] | None:
        """Corollary 1's bounds on the regret to A and to B.

        None unless the combiner is (AB)-Prod with that tuning, and B kept within its budget.
        """
        budget = _budget_of(self.combiner)
        if budget is None or self.losses_b.sum() > budget + _ROUNDING:
            return None
        return 2 * math.sqrt(budget * math.log(budget)), 2 * math.log(2)

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        return self.combiner.bounds(np.cumsum((self.losses_b - self.losses_a) ** 2))

    def __repr__(self) -> str:
        name, rounds = type(self.combiner).__name__, len(self.losses)
        if not rounds:
            return f"{name}, before any round"
        lines = [
            f"{name}, {rounds:,} round{'s' * (rounds > 1)}",
            f"Total loss {self.losses.sum():,.3f} "
            f"(A {self.losses_a.sum():,.3f}, B {self.losses_b.sum():,.3f})",
        ]
        sides = ("A", self.regret_to_a, self.bound_to_a), ("B", self.regret_to_b, self.bound_to_b)
        corollary = self.corollary
        for side, (whom, regret, bound) in enumerate(sides):
            also = f" (Corollary 1: {corollary[side]:,.3f})" if corollary else ""
            lines.append(
                f"Expected regret to {whom} {regret[-1]:z,.3f}, bound {bound[-1]:,.3f}{also}"
            )
        lines.append("Both bounds held after every round" if self.held else "A BOUND WAS BROKEN")
        return "\n".join(lines)


def _budget_of(combiner: Combiner) -> float | None:
    """The largest C whose tuning these settings are: the root of C = ln C / (4 eta^2)."""
    if not isinstance(combiner, ABProd) or combiner.prior_a != combiner.eta:
        return None
    scale = 0.25 / combiner.eta / combiner.eta
    if scale < math.e - _ROUNDING:
        return None
    budget = scale * scale  # above the root, and each step falls towards it
    for _ in range(1000):
        budget = scale * math.log(budget)
    return budget
