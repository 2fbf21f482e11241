"""Which weights the benchmark and the learner trade to, as assets halt, return and leave."""

from portfolio.arrays import Flags, Floats, Ints
from portfolio.compiled import inner
from portfolio.engine.books import BENCHMARK, HOLDS, PROPOSED, SAFE, TO_AIM, TO_TARGET, TRADED
from portfolio.engine.guard import NEGLIGIBLE


@inner
def receive(proposal: Floats, target: Floats) -> bool:
    """Keep a proposal as the target, unless it is all zeros, which is no proposal."""
    mass = 0.0
    for i in range(len(proposal)):
        mass += proposal[i]
    if mass > 0:
        for i in range(len(proposal)):
            target[i] = proposal[i]
    return mass > 0


@inner
def market_is_open(holdings: Floats, targets: Floats, tradable: Flags, widths: Ints) -> bool:
    """Whether anything can be bought. Cash that the benchmark never asked for does not count."""
    width = widths[BENCHMARK]
    for i in range(width):
        if tradable[i]:
            return True
    return bool(width < len(tradable) and holdings[BENCHMARK, -1] + targets[BENCHMARK, -1] > 0)


@inner
def aim_at_targets(
    targets: Floats,
    pending: Flags,
    waiting: Flags,
    halted: Floats,
    listed: Flags,
    tradable: Flags,
    aims: Floats,
    moves: Ints,
) -> int:
    """Aim at each new proposal, or again at one that met a halt; return the events."""
    events = 0
    for account in range(SAFE):
        target, waits, aside = targets[account], waiting[account], halted[account]
        moves[account], fresh, returned = HOLDS, pending[account], 0
        if not fresh:
            for i in range(len(waits)):
                returned += waits[i] & tradable[i]
                waits[i] &= listed[i]
        if fresh or returned:
            pending[account] = False
            for i in range(len(waits)):
                waits[i] = (listed[i] != tradable[i]) & (target[i] + aside[i] > 0)
            if _spread(target, tradable, aims[account]):
                moves[account] = TO_TARGET
                events |= TRADED | PROPOSED * fresh
    return events


@inner
def aim_at_holdings(holdings: Floats, tradable: Flags, width: int, aim: Floats) -> None:
    """The weights of an account that holds: pro rata, or equal if it has nothing tradable.

    Equal means among the first `width` assets, unless none of those can be bought.
    """
    if not _spread(holdings, tradable, aim):
        markets = 0
        for i in range(width):
            markets += tradable[i]
        for i in range(len(aim)):
            aim[i] = tradable[i] * (i < width or markets == 0) / max(markets, 1)


@inner
def choose_sellers(holdings: Floats, listed: Flags, moves: Ints) -> bool:
    """Make each account that holds a delisted asset trade; say whether there is one."""
    selling = False
    for account in range(len(holdings)):
        held, stranded = holdings[account], 0.0
        for i in range(len(held)):
            stranded += held[i] * (not listed[i])
        if stranded > 0:
            selling = True
            if account < SAFE and moves[account] == HOLDS:
                moves[account] = TO_AIM
    return selling


@inner
def set_aside(
    holdings: Floats, listed: Flags, tradable: Flags, halted: Floats, values: Floats
) -> bool:
    """Move halted holdings out of the accounts, and say whether there were any."""
    stuck = 0.0
    for account in range(len(holdings)):
        held, aside, free = holdings[account], halted[account], 0.0
        for i in range(len(listed)):
            is_halted = listed[i] != tradable[i]
            aside[i], held[i] = held[i] * is_halted, held[i] * (not is_halted)
            stuck += aside[i]
            free += held[i]
        values[account] = free
    return stuck > 0


@inner
def take_back(holdings: Floats, halted: Floats) -> None:
    """Return halted holdings to the accounts."""
    for account in range(len(holdings)):
        for i in range(holdings.shape[1]):
            holdings[account, i] += halted[account, i]
            halted[account, i] = 0.0


@inner
def _spread(amounts: Floats, tradable: Flags, aim: Floats) -> bool:
    mass = 0.0
    for i in range(len(aim)):
        mass += amounts[i] * tradable[i]
    if mass <= NEGLIGIBLE:
        return False
    scale = 1 / mass
    for i in range(len(aim)):
        aim[i] = amounts[i] * scale if tradable[i] else 0.0
    return True
