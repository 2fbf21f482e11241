"""Fixed weights that are restored only when they have drifted."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from portfolio.arrays import Flags, Floats, Ints, State
from portfolio.compiled import in_place_kernel, inner
from portfolio.errors import SettingError, require_number
from portfolio.market.panel import Panel
from portfolio.market.rows import Rows
from portfolio.online.simplex import dot
from portfolio.policies.fixed import checked_mapping, first_priced_row, in_order
from portfolio.strategy import Setup, Strategy

_LAG, _ROWS_TO_TRADE = range(2)
_NONE_PENDING, _NOT_STARTED = -1, -2


@dataclass(frozen=True)
class Bands(Strategy):
    """Fixed weights, all restored whenever one leaves its band. The defaults are the 5/25 rule.

    weights: by asset, summing to 1 or 100, as in bands:SPY=60,TLT=40,absolute=3%.
    absolute: how far a weight may drift, as a fraction of the account; none for no such band.
    relative: how far it may drift, as a fraction of its target; none for no such band.

    >>> import pandas as pd, portfolio as pf
    >>> prices = pd.DataFrame({"A": [100, 110, 130, 130], "B": [100, 100, 100, 100]})
    >>> policy = Bands({"A": 60, "B": 40})
    >>> pf.backtest(prices, policy, policy).weights["A"].round(3).tolist()
    [0.6, 0.623, 0.6, 0.6]
    """

    name = "bands"
    weights: Mapping[str, float]
    absolute: float | None = 0.05
    relative: float | None = 0.25

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", checked_mapping(self.weights, self.name))
        if self.absolute is None and self.relative is None:
            raise SettingError("give an absolute band, a relative band or both")
        for name, band in (("absolute", self.absolute), ("relative", self.relative)):
            if band is not None:
                require_number(f"{name} (a fraction)", band, above=0, at_most=1)

    @property
    def own_schedule(self) -> bool:
        return True

    def named_assets(self) -> Collection[str]:
        return self.weights

    def first_row(self, panel: Panel) -> int:
        return first_priced_row(panel, self.weights)

    def start(self, setup: Setup) -> State:
        target = in_order(self.weights, setup.assets)
        return {
            "target": target,
            "held": np.zeros_like(target),
            "waiting": np.zeros(len(target), bool),
            "clock": np.array([setup.lag, _NOT_STARTED], np.int64),
        }

    def advance(self, state: State, rows: Rows) -> Floats:
        absolute, relative = float(self.absolute or math.inf), float(self.relative or math.inf)
        target, held, waiting, clock = (
            state[key] for key in ("target", "held", "waiting", "clock")
        )
        market = rows.relatives, rows.listed, rows.tradable, rows.due
        signals = np.zeros(len(rows), bool)
        _follow(target, held, waiting, clock, absolute, relative, *market, signals)
        return np.outer(signals, target)


@in_place_kernel
def _follow(
    target: Floats,
    held: Floats,
    waiting: Flags,
    clock: Ints,
    absolute: float,
    relative: float,
    relatives: Floats,
    listed: Flags,
    tradable: Flags,
    due: Flags,
    signals: Flags,
) -> None:
    """Drift a copy of the account, trading it when the engine will; mark the rows that signal."""
    for t in range(len(relatives)):
        returned = halted = False
        for i in range(len(held)):
            held[i] *= relatives[t, i] * listed[t, i]
            waiting[i] &= listed[t, i]
            returned |= waiting[i] & tradable[t, i]
            halted |= waiting[i]
        if clock[_ROWS_TO_TRADE] > 0:
            clock[_ROWS_TO_TRADE] -= 1
        if not (due[t] and dot(target, tradable[t]) > 0):
            continue
        if clock[_ROWS_TO_TRADE] == _NOT_STARTED:
            # What the account holds is unknown, so begin by asking for the target.
            signals[t], clock[_ROWS_TO_TRADE] = True, 0
            for i in range(len(held)):
                held[i] = target[i] * tradable[t, i]
        settled = clock[_ROWS_TO_TRADE] == _NONE_PENDING and not halted
        if settled and _outside(target, held, listed[t], absolute, relative):
            signals[t], clock[_ROWS_TO_TRADE] = True, clock[_LAG]
        if clock[_ROWS_TO_TRADE] == 0 or returned:
            if clock[_ROWS_TO_TRADE] == 0:
                clock[_ROWS_TO_TRADE] = _NONE_PENDING
            _restore(target, held, waiting, listed[t], tradable[t])


@inner
def _outside(target: Floats, held: Floats, listed: Flags, absolute: float, relative: float) -> bool:
    """Whether a weight is out of its band. An unlisted asset's target goes to the others."""
    wanted, value = dot(target, listed), dot(held, listed)
    for i in range(len(held)):
        if listed[i] and target[i] > 0:
            goal = target[i] / wanted
            if not abs(held[i] / value - goal) <= min(absolute, relative * goal) + 1e-12:
                return True
    return False


@inner
def _restore(target: Floats, held: Floats, waiting: Flags, listed: Flags, tradable: Flags) -> None:
    """Trade what can be traded, and wait to do it again for what is halted."""
    scale = (dot(held, tradable) or 1.0) / dot(target, tradable)
    for i in range(len(held)):
        waiting[i] = listed[i] and not tradable[i] and target[i] > 0
        held[i] = target[i] * scale if tradable[i] else held[i]
