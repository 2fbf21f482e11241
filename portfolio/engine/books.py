"""The arrays that the compiled accounts read, keep and write."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from portfolio.arrays import Flags, Floats, Ints

BENCHMARK, LEARNER, SAFE = range(3)
"""Accounts by position; further safe accounts follow the first."""
NEVER, YEARLY, AT_PEAKS = range(3)
"""When a promise is renewed."""
HOLDS, TO_AIM, TO_TARGET = range(3)
"""An account's part in a trade: none, one forced by a delisting or a limit, or its own proposal."""

TRADED = 1
PROPOSED = 2  # the trade carried out a new proposal: it was no repeat, nor only a forced sale
ROUND_ENDED = 4
CLIPPED = 8
GUARDED = 16
RENEWED = 32
FELL_BEHIND = 64  # by more than max_drop, within the round
MET_HALT = 128  # under max_drop, a trade met a halted holding

TERMS = np.dtype(
    [(name, float) for name in ("floor", "reserve", "max_drop", "loss_scale", "renew", "guard")]
)
"""The terms of one safe account's promise."""

SHARE, COMBINER_SHARE, ADVANTAGE, BENCHMARK_SCALE, LEARNER_SCALE = range(5)
"""A safe account's standing. The advantage is the combiner's d in the last round that ended. The
scales are the multiples of the other two accounts that the promise uses: 1 until it is renewed."""


class Rules(NamedTuple):
    """What stays fixed during a run."""

    costs: Floats
    largest_cost: float
    max_tilt: float
    terms: NDArray[np.void]
    fresh_combiners: Floats
    recorded: Ints
    """The accounts whose weights go into the trace."""
    label_order: Ints
    """For each of the panel's labels, the position of that asset."""
    widths: Ints
    """How many of the assets the benchmark and the learner buy unasked: all, or all but cash."""


class Books(NamedTuple):
    """All that the accounts remember."""

    holdings: Floats
    """Accounts x assets, in money."""
    targets: Floats
    """The last proposal of the benchmark and of the learner..."""
    pending: Flags
    """...whether it has yet to be traded..."""
    waiting: Flags
    """...and the halted assets whose next price will repeat the trade."""
    round_start: Floats
    """Their wealth before and after the trade that began this round; -1 before the first."""
    combiners: Floats
    standing: Floats
    """Safe accounts x (SHARE and the rest)."""
    renewal_due: Flags


class Block(NamedTuple):
    """What the accounts meet on some rows."""

    relatives: Floats
    listed: Flags
    tradable: Flags
    benchmark: Floats
    learner: Floats
    can_trade: Flags
    new_year: Flags


class Scratch(NamedTuple):
    """Working space for one trade."""

    halted: Floats
    """Accounts x assets: holdings that are set aside, so that the arithmetic needs no masks."""
    aims: Floats
    """The weights to trade to: the benchmark's, the learner's and their mix."""
    values: Floats
    """What each account has that can be traded."""
    moves: Ints
    """What the benchmark and the learner do: HOLDS, TO_AIM or TO_TARGET."""


class Trace(NamedTuple):
    """What happened on each row. Wealth is taken before the row's trade, the rest after it."""

    wealth: Floats
    """Rows x accounts, as are the next two."""
    paid: Floats
    traded: Floats
    events: NDArray[np.uint8]
    """Rows x safe accounts: the sum of TRADED, PROPOSED and the rest."""
    standing: Floats
    """Rows x safe accounts x (SHARE and the rest)."""
    tilt: Floats
    """Half the distance from the first safe account's weights to the benchmark's."""
    weights: Floats
    """Recorded accounts x rows x assets, in the order of the panel's labels."""
