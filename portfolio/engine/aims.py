"""Which weights the benchmark and the learner trade to, as assets halt, return and leave."""

from portfolio.arrays import Flags, Floats
from portfolio.compiled import inner
from portfolio.engine.books import PROPOSED, TRADED, Books
from portfolio.engine.guard import NEGLIGIBLE
from portfolio.online.simplex import total


@inner
def receive(books: Books, account: int, proposal: Floats) -> None:
    """Keep a proposal until it can be traded. All zeros is no proposal."""
    if total(proposal) > 0:
        books.pending[account] = True
        for i in range(len(proposal)):
            books.targets[account, i] = proposal[i]


@inner
def aim_at_target(
    books: Books, account: int, listed: Flags, tradable: Flags, halted: Floats, aim: Floats
) -> int:
    """Aim at a new proposal, or again at one that met a halt; return the events, or 0 to hold."""
    target, waiting = books.targets[account], books.waiting[account]
    fresh = books.pending[account]
    if not fresh:
        returned = 0
        for i in range(len(aim)):
            returned += waiting[i] & tradable[i]
            waiting[i] &= listed[i]
        if not returned:
            return 0
    books.pending[account] = False
    for i in range(len(aim)):
        waiting[i] = listed[i] & (not tradable[i]) & (target[i] + halted[i] > 0)
    if not _spread(target, tradable, aim):
        return 0
    return TRADED | PROPOSED if fresh else TRADED


@inner
def aim_at_holdings(holdings: Floats, tradable: Flags, aim: Floats) -> None:
    """The weights of an account that holds: pro rata, or equal if it has nothing tradable."""
    if not _spread(holdings, tradable, aim):
        equal = 1 / count(tradable)
        for i in range(len(aim)):
            aim[i] = equal if tradable[i] else 0.0


@inner
def must_sell(holdings: Floats, listed: Flags) -> bool:
    """Whether an account holds anything that has been delisted."""
    stranded = 0.0
    for i in range(len(holdings)):
        stranded += 0.0 if listed[i] else holdings[i]
    return stranded > 0


@inner
def distance(left: Floats, left_scale: float, right: Floats, right_scale: float) -> float:
    """The fraction of one portfolio that must move to make it the other, once both sum to 1."""
    apart = 0.0
    for i in range(len(left)):
        apart += abs(left[i] * left_scale - right[i] * right_scale)
    return apart / 2


@inner
def blend(benchmark: Floats, learner: Floats, share: float, mix: Floats) -> None:
    """Mix two sets of weights; exactly the benchmark's where they agree."""
    for i in range(len(mix)):
        mix[i] = benchmark[i] + share * (learner[i] - benchmark[i])


@inner
def count(flags: Flags) -> int:
    """How many are set."""
    number = 0
    for i in range(len(flags)):
        number += flags[i]
    return number


@inner
def _spread(amounts: Floats, tradable: Flags, aim: Floats) -> bool:
    mass = 0.0
    for i in range(len(aim)):
        aim[i] = amounts[i] * tradable[i]
        mass += aim[i]
    if mass <= NEGLIGIBLE:
        return False
    scale = 1 / mass
    for i in range(len(aim)):
        aim[i] *= scale
    return True
