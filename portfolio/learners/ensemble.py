"""A learner made of strategies, each weighted by the wealth that it has made.

This is Vovk's aggregating algorithm for log-loss ("Aggregating strategies", COLT 1990). It equals
giving each of K members 1 / K of the money and netting their trades, so its log-wealth trails the
best member's by at most ln K.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from portfolio.arrays import Flags, Floats, State
from portfolio.compiled import in_place_kernel, inner
from portfolio.errors import SettingError, StrategyError, require_number
from portfolio.market.panel import CASH, Panel
from portfolio.market.rows import Rows
from portfolio.online.simplex import normalise, total
from portfolio.strategy import SUM_TOLERANCE, Setup, Strategy, checked_weights

_MOST_MEMBERS = 1000
_NOTHING = 1e-290


@dataclass(frozen=True)
class Ensemble(Strategy):
    """Any strategies at once, each weighted by the wealth that it has made after costs.

    members: the strategies: names joined by +, or a list of anything that can be a learner.
    eta: the power of wealth. At 1 it trails the best of K members by at most a factor of K.

    >>> import pandas as pd, portfolio as pf
    >>> prices = pd.DataFrame({"FLAT": 1.0, "SEESAW": [1, 2] * 20 + [1]})
    >>> learner = pf.Ensemble(["pamr", "ogd", {"FLAT": 1}])
    >>> print(pf.backtest(prices, learner=learner).wealth.learner.iloc[-1].round(2))
    252385.14
    """

    name = "ensemble"
    members: Sequence[Any] = "ogd+hedge+tco"
    eta: float = 1.0

    def __post_init__(self) -> None:
        members = self.members.split("+") if isinstance(self.members, str) else self.members
        if not isinstance(members, Sequence):
            raise SettingError(f"members must be a list of strategies, not {members!r:.80}")
        if not 1 <= len(members) <= _MOST_MEMBERS:
            raise SettingError(
                f"members must list from 1 to {_MOST_MEMBERS} strategies, not {len(members)}"
            )
        require_number("eta", self.eta, at_least=0, at_most=1e6)
        object.__setattr__(self, "members", tuple(members))

    @property
    def own_schedule(self) -> bool:
        return all(member.own_schedule for member in self._built)

    @property
    def sees_future(self) -> bool:
        return any(member.sees_future for member in self._built)

    @property
    def may_name_cash(self) -> bool:
        return any(member.may_name_cash for member in self._built)

    def named_assets(self) -> Collection[str]:
        return dict.fromkeys(asset for member in self._built for asset in member.named_assets())

    def first_row(self, panel: Panel) -> int:
        return max((member.first_row(panel) for member in self._built), default=0)

    @property
    def _built(self) -> list[Strategy]:
        """The members that are strategies already; the engine builds the others before a run."""
        return [member for member in self.members if isinstance(member, Strategy)]

    def start(self, setup: Setup) -> State:
        if len(self._built) < len(self.members):
            raise SettingError("outside a backtest, an ensemble's members must be Strategy objects")
        count, assets = len(self.members), len(setup.assets)
        state: State = {
            "costs": setup.costs.copy(),
            "invested": np.zeros(1, bool),
            "widths": np.empty(count, np.int64),
            "aims": np.tile(setup.weights, (count, 1)),
            "holdings": np.tile(setup.weights, (count, 1)),
            "log_wealth": np.zeros((count, 1)),
            "queues": np.zeros((count, setup.lag, assets)),
        }
        for k, member in enumerate(self.members):
            own = self._setup_of(member, setup)
            state["widths"][k] = len(own.assets)
            state |= {f"{k}.{key}": array for key, array in member.start(own).items()}
        return state

    def _setup_of(self, member: Strategy, setup: Setup) -> Setup:
        """Cash that is there only for another member's sake is hidden from this one."""
        weights, future = setup.weights, setup.future if member.sees_future else None
        benchmark_holds_cash = weights[-1] > 0 and np.ptp(weights) > 0
        if _knows_cash(member) or not _knows_cash(self) or benchmark_holds_cash or len(weights) < 2:
            return replace(setup, weights=weights.copy(), future=future)
        return replace(
            setup,
            assets=setup.assets[:-1],
            weights=weights[:-1] / weights[:-1].sum(),
            costs=setup.costs[:-1],
            future=None if future is None else future.narrowed(len(weights) - 1),
        )

    def advance(self, state: State, rows: Rows) -> Floats:
        mix, trading = np.zeros_like(rows.relatives), np.zeros(len(rows), bool)
        first, relatives = 0, rows.relatives
        if not state["invested"][0]:
            # The paper accounts open on the first row that can trade, after any warm-up.
            state["invested"][0] = rows.due.any()
            first = int(np.append(rows.due, True).argmax())
            relatives = relatives[first:].copy()
            relatives[:1] = 1.0
        market = relatives, rows.listed[first:], rows.tradable[first:], state["costs"]
        totals = mix[first:], np.full(len(relatives), -math.inf), trading[first:]
        for k, table in enumerate(self._members_proposals(state, rows)):
            orders = proposals = table[first:]
            if state["queues"].size:
                queue = np.concatenate([state["queues"][k], proposals])
                orders, state["queues"][k] = queue[: len(proposals)], queue[len(proposals) :]
            account = state["aims"][k], state["holdings"][k], state["log_wealth"][k]
            _follow(*market, proposals, orders, *account, float(self.eta), *totals)
        # Where every member holds, so does the ensemble.
        scale = np.divide(1, mix.sum(axis=1), out=np.zeros(len(rows)), where=trading)
        mix *= scale[:, None]
        return mix

    def _members_proposals(self, state: State, rows: Rows) -> Iterator[Floats]:
        """Advance each member in turn. Its arrays are kept under keys like '0.weights'."""
        states: list[State] = [{} for _ in self.members]
        for key in [key for key in state if "." in key]:
            number, _, own_key = key.partition(".")
            states[int(number)][own_key] = state.pop(key)
        for k, (member, own) in enumerate(zip(self.members, states, strict=True)):
            shown = rows.narrowed(int(state["widths"][k]))
            source = f"member {k + 1} of the ensemble ({member.name})"
            proposals = _checked(member.advance(own, shown), shown, source)
            state |= {f"{k}.{key}": array for key, array in own.items()}
            hidden = len(rows.assets) - len(shown.assets)
            yield np.pad(proposals, ((0, 0), (0, hidden))) if hidden else proposals


def _knows_cash(strategy: Strategy) -> bool:
    return strategy.may_name_cash or CASH in strategy.named_assets()


def _checked(proposals: Floats, rows: Rows, source: str) -> Floats:
    """A member's proposals where they are due. In the mix, a faulty one could pass unseen."""
    if np.shape(proposals) != rows.relatives.shape:
        raise StrategyError(
            f"{source} must propose a table of shape {rows.relatives.shape}, "
            f"not {np.shape(proposals)}"
        )
    proposals = np.require(proposals, float, ["C", "W"])
    proposals[~rows.due] = 0.0
    totals = proposals.sum(axis=1)
    valid = (totals == 0) | (abs(totals - 1) <= SUM_TOLERANCE)
    if not valid.all() or proposals.min(initial=0) < 0:
        row = int(np.argmin(valid & (proposals >= 0).all(axis=1)))
        checked_weights(proposals[row], rows.assets, f"{source} on {rows.when(row)}")
        raise StrategyError(f"{source} on {rows.when(row)}: proposals must sum to 1, not 100")
    return proposals


@in_place_kernel
def _follow(
    relatives: Floats,
    listed: Flags,
    tradable: Flags,
    costs: Floats,
    proposals: Floats,
    orders: Floats,
    aim: Floats,
    holdings: Floats,
    log_wealth: Floats,
    eta: float,
    mix: Floats,
    top: Floats,
    trading: Flags,
) -> None:
    """Add one member to the mix, whose rows are scaled by exp(-top).

    Its `aim` is its last proposal, drifted. Its wealth comes from `holdings`, a paper account
    that trades `orders` as a real one would: after the lag, at a cost, and not in halted assets.
    """
    for t in range(len(relatives)):
        proposed = _mass(proposals[t], listed[t]) > _NOTHING
        trading[t] |= proposed
        for i in range(len(aim)):
            aim[i] = (proposals[t, i] if proposed else aim[i] * relatives[t, i]) * listed[t, i]
            holdings[i] *= relatives[t, i]
        _rescale(aim, listed[t])
        _trade(holdings, orders[t], listed[t], tradable[t], costs)
        log_wealth[0] += math.log(_rescale(holdings, listed[t]))

        score = eta * log_wealth[0]
        ratio = math.exp(-abs(score - top[t]))
        others, own = (ratio, 1.0) if score > top[t] else (1.0, ratio)
        top[t] = max(top[t], score)
        for i in range(len(aim)):
            mix[t, i] = others * mix[t, i] + own * aim[i]


@inner
def _trade(holdings: Floats, order: Floats, listed: Flags, tradable: Flags, costs: Floats) -> None:
    """Trade to an order. Without one, spread what has been delisted over the rest."""
    stranded = 0.0
    for i in range(len(holdings)):
        stranded += 0.0 if listed[i] else holdings[i]
    ordered = _mass(order, tradable) > _NOTHING
    target = order if ordered else holdings
    mass = _mass(target, tradable)
    if mass <= _NOTHING or not (ordered or stranded > 0):
        return
    value = left = _mass(holdings, tradable) + stranded
    for _ in range(50):  # each pass shrinks the error by a factor of the cost
        paid, scale = 0.0, left / mass
        for i in range(len(holdings)):
            change = scale * target[i] * tradable[i] - holdings[i]
            paid += costs[i] * abs(change) * (listed[i] == tradable[i])
        error, left = abs(value - paid - left), value - paid
        if error <= 1e-13 * value:
            break
    for i in range(len(holdings)):
        holdings[i] = left / mass * target[i] if tradable[i] else holdings[i] * listed[i]


@inner
def _mass(amounts: Floats, present: Flags) -> float:
    mass = 0.0
    for i in range(len(amounts)):
        mass += amounts[i] * present[i]
    return mass


@inner
def _rescale(amounts: Floats, listed: Flags) -> float:
    """Scale to a sum of 1 and return the old sum. What is worthless starts again, equally."""
    mass = total(amounts)
    if mass <= _NOTHING:
        for i in range(len(amounts)):
            amounts[i] = listed[i] + _NOTHING
    normalise(amounts)
    return max(mass, _NOTHING)
