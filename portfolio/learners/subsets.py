"""Arithmetic on some of the assets, for strategies that keep a paper account."""

from portfolio.arrays import Flags, Floats
from portfolio.compiled import inner


@inner
def among(amounts: Floats, chosen: Flags) -> float:
    """The sum of the chosen amounts."""
    value = 0.0
    for i in range(len(amounts)):
        value += amounts[i] * chosen[i]
    return value
