"""A mandate's limits as the compiled accounts enforce them, on the row of each trade.

The learner's weights are projected onto the limits and the benchmark's target is checked against
them, so that any mix of the two is within them too. The guard sees only the projected weights,
which leaves the promise as it was.
"""

from typing import NamedTuple

from portfolio.arrays import Flags, Floats, Ints
from portfolio.compiled import inner
from portfolio.engine.books import (
    BENCHMARK,
    LEARNER,
    SAFE,
    SHARE,
    TO_AIM,
    TO_TARGET,
    Books,
    Scratch,
)
from portfolio.engine.guard import NEGLIGIBLE
from portfolio.online.simplex import dot, total
from portfolio.policies.projection import TOLERANCE, Region, project

OBEYS, BENCHMARK_BREAKS, IMPOSSIBLE = range(3)
"""What the limits make of a trade."""
_MARGINS = 11


class Bounds(NamedTuple):
    """The limits, and room to apply them. Bounds run over the assets, then the groups."""

    lower: Floats
    upper: Floats
    region: Region
    """Its bounds are those in force on one row."""
    cash_on_request: bool
    """The last asset is CASH that is there only in case a function asks for it."""
    nearest: Floats
    """Room for projected weights."""
    sums: Floats
    """Rows of a number for each bound."""
    first_broken: Ints
    """For the benchmark and the safe account, the first row past each bound; -1 if none."""


@inner
def obey(
    bounds: Bounds, books: Books, scratch: Scratch, listed: Flags, tradable: Flags, cost: float
) -> int:
    """Check the benchmark's target, and move the learner's aim inside the limits."""
    aims, moves, nearest = scratch.aims, scratch.moves, bounds.nearest
    if (
        moves[BENCHMARK] == TO_TARGET
        and broken_bound(bounds, books.targets[BENCHMARK], listed) >= 0
    ):
        return BENCHMARK_BREAKS
    halt = False
    for i in range(len(listed)):
        halt |= listed[i] != tradable[i]
    # In a halt, take the widest margin that can be met. The last attempt ignores any halt: it
    # asks whether the limits can be met at all.
    for attempt in range(0 if halt else _MARGINS, _MARGINS + 1):
        if attempt < _MARGINS:
            margin = 1 - attempt / (_MARGINS - 1)
            _allow_for_halt(bounds, books, scratch, listed, tradable, cost, margin)
        else:
            set_bounds(bounds, listed)
        if bounds.cash_on_request and aims[BENCHMARK, -1] + aims[LEARNER, -1] == 0:
            bounds.region.upper[len(listed) - 1] = 0.0
        if project(bounds.region, aims[LEARNER], nearest):
            if halt and attempt == _MARGINS:  # only the halt is in the way, so add nothing to it
                nearest = aims[BENCHMARK]
            moved = False
            for i in range(len(listed)):
                moved |= abs(nearest[i] - aims[LEARNER, i]) > 1e-13
            if moved:
                moves[LEARNER] = TO_AIM
                for i in range(len(listed)):
                    aims[LEARNER, i] = nearest[i]
            return OBEYS
    return IMPOSSIBLE


@inner
def note_breaches(bounds: Bounds, holdings: Floats, listed: Flags, row: int, traded: bool) -> None:
    """Note each bound that the benchmark is past, and after a trade the safe account too."""
    for seat in range(1 + traded):
        _measure(
            bounds.region.groups, holdings[SAFE if seat else BENCHMARK], listed, bounds.sums[0]
        )
        for bound in range(len(bounds.lower)):
            if bounds.first_broken[seat, bound] < 0 and _is_past(bounds, bound, listed):
                bounds.first_broken[seat, bound] = row


@inner
def set_bounds(bounds: Bounds, listed: Flags) -> None:
    """The limits on the listed assets. A minimum lapses while it has none of them to hold."""
    region = bounds.region
    for bound in range(len(bounds.lower)):
        members = _members(region.groups, bound, listed)
        region.lower[bound] = bounds.lower[bound] if members else 0.0
        region.upper[bound] = bounds.upper[bound] if members else 0.0


@inner
def _allow_for_halt(
    bounds: Bounds,
    books: Books,
    scratch: Scratch,
    listed: Flags,
    tradable: Flags,
    cost: float,
    margin: float,
) -> None:
    """Restate the bounds for the tradable part, so that they hold for the whole safe account.

    A margin of 1 covers the trade's cost, and makes up for a benchmark whose tradable part is past
    the restated bounds, even if the learner's share should halve.
    """
    region, stuck, benchmark = bounds.region, bounds.sums[0], bounds.sums[1]
    markets = _members(region.groups, len(listed), tradable)
    _measure(region.groups, scratch.aims[BENCHMARK], listed, benchmark)
    for bound in range(len(bounds.lower)):
        region.lower[bound] = 0.0
        region.upper[bound] = min(_members(region.groups, bound, tradable), 1)
    region.lower[len(listed)] = 1.0
    for safe in range(SAFE, len(scratch.values)):
        halted = scratch.halted[safe]
        aside, free = total(halted), scratch.values[safe]
        _measure(region.groups, halted, listed, stuck)
        leverage = margin * (2 / max(books.standing[safe - SAFE, SHARE], 1e-3) - 1)
        for bound in range(len(bounds.lower)):
            if free <= NEGLIGIBLE or _members(region.groups, bound, tradable) in (0, markets):
                continue  # no trade can change this weight
            for paid in (0.0, 2 * cost * (margin > 0)):
                left, fixed = free * (1 - paid), stuck[bound] * aside if aside else 0.0
                least = (bounds.lower[bound] * (left + aside) - fixed) / left
                most = (bounds.upper[bound] * (left + aside) - fixed) / left
                least += leverage * max(least - benchmark[bound], 0.0)
                most -= leverage * max(benchmark[bound] - most, 0.0)
                region.lower[bound] = max(region.lower[bound], min(least, 1.0))
                region.upper[bound] = min(region.upper[bound], max(most, 0.0))


@inner
def broken_bound(bounds: Bounds, amounts: Floats, listed: Flags) -> int:
    """The first bound that these amounts break, or -1. Their weights are left in sums[0]."""
    _measure(bounds.region.groups, amounts, listed, bounds.sums[0])
    for bound in range(len(bounds.lower)):
        if _is_past(bounds, bound, listed):
            return bound
    return -1


@inner
def _is_past(bounds: Bounds, bound: int, listed: Flags) -> bool:
    weight: float = bounds.sums[0, bound]
    if weight < bounds.lower[bound] - TOLERANCE:
        return _members(bounds.region.groups, bound, listed) > 0
    return bool(weight > bounds.upper[bound] + TOLERANCE)


@inner
def _measure(groups: Floats, amounts: Floats, listed: Flags, weights: Floats) -> None:
    """The weight of each asset, then of each group, among the listed assets."""
    of_assets = weights[: len(listed)]
    for i in range(len(listed)):
        of_assets[i] = amounts[i] * listed[i]
    scale = 1 / total(of_assets)
    for i in range(len(listed)):
        of_assets[i] *= scale
    for g in range(len(groups)):
        weights[len(listed) + g] = dot(groups[g], of_assets)


@inner
def _members(groups: Floats, bound: int, available: Flags) -> int:
    """How many of the available assets a bound covers."""
    if bound < len(available):
        return int(available[bound])
    group, members = groups[bound - len(available)], 0
    for i in range(len(available)):
        members += available[i] & (group[i] > 0)
    return members
