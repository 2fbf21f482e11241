"""From a target in money to orders that a broker accepts and the account can pay for.

Each asset has one order that keeps a given floor and leaves the most cash. Whether floors can be
afforded is therefore plain arithmetic, and the solver only chooses among orders that can be.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from portfolio.arrays import Flags, Floats

DUST = 1e-11
"""Amounts below this fraction of the account are floating-point error."""
_SPENDING_ERROR = 1e-14  # of the account: 3 shares at 0.1 must fit a budget of 0.3
_FINE_LOT = 1e-7  # of the account: smaller lots are solved as fractions, then rounded down
_TURNOVER_WEIGHT = 1e-4  # of equally close orders, the smallest win
_HIGHS_OPTIONS = {
    "mip_max_nodes": 50,  # a limit on work, not on time, so that a rerun gives the same orders
    "mip_rel_gap": 1e-4,
    "mip_abs_gap": 1e-4,
    # These take most of the time, and seldom find what searching around the relaxed orders misses.
    "mip_allow_restart": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_heuristic_run_feasibility_jump": False,
}


@dataclass(frozen=True, eq=False)
class Desk:
    """What can be traded, and on what terms. Arrays cover the tradable assets, without cash."""

    held: Floats
    """In shares, as are the lots and all orders. A negative order is a sale."""
    prices: Floats
    lots: Floats
    """0 where any quantity will do."""
    costs: Floats
    cash: float
    """Less any withdrawal, so it may be negative."""
    fee: float = 0.0
    min_trade: float = 0.0
    buy_only: bool = False

    @cached_property
    def size(self) -> float:
        """The scale against which rounding errors are measured."""
        return float(self.held @ self.prices + abs(self.cash))

    @cached_property
    def smallest(self) -> Floats:
        """The smallest order allowed in each asset."""
        return np.maximum(self.round_up(self.min_trade / self.prices), self.lots)

    def charges(self, orders: Floats) -> Floats:
        """What each order costs to place."""
        charges: Floats = np.abs(orders) * self.prices * self.costs + self.fee * (orders != 0)
        return charges

    def cash_after(self, orders: Floats) -> float:
        return float(self.cash - orders @ self.prices - self.charges(orders).sum())

    def affords(self, orders: Floats, keep: float) -> bool:
        """Whether these orders leave at least `keep` in cash."""
        return self.cash_after(orders) >= keep - _SPENDING_ERROR * self.size

    def round_up(self, shares: Floats) -> Floats:
        """The next multiple of each lot."""
        whole = self.lots > 0
        count = np.ceil(np.round(shares / np.where(whole, self.lots, 1.0), 9))
        return np.where(whole, np.round(count * self.lots, 12), shares)

    def thriftiest(self, floors: Floats) -> Floats:
        """Of the orders that keep each position at its floor, those that leave the most cash."""
        orders = np.maximum(self.round_up(floors / self.prices - self.held), -self.held)
        orders[np.abs(orders) * self.prices <= DUST * self.size / 10] = 0.0
        amounts = -orders * self.prices
        worth_selling = (-orders >= self.smallest) & (amounts * (1 - self.costs) > self.fee)
        sales = np.where(worth_selling & (not self.buy_only), orders, 0.0)
        return np.where(orders > 0, np.maximum(orders, self.smallest), sales)

    def shortfall(self, orders: Floats, target: Floats) -> float:
        """The distance to the target: the money by which positions and cash fall short of it."""
        after = np.append((self.held + orders) * self.prices, self.cash_after(orders))
        turnover = np.abs(orders) @ self.prices
        return float(np.maximum(target - after, 0).sum() + _TURNOVER_WEIGHT * turnover)


def choose_orders(
    desk: Desk, target: Floats, owed_benchmark: Floats, owed_learner: Floats, buffer: float
) -> Floats:
    """The orders that come closest to the target and keep the position floors and the buffer.

    The target and the two parts of the floors are in money, with cash last. Where the floors
    cannot be afforded, the learner's part gives way first, then as little as possible of the
    benchmark's. The buffer must be within reach of selling everything.
    """
    floors = _affordable_floors(desk, owed_benchmark, owed_learner, buffer)
    keep = max(floors[-1], buffer)

    def scaled_down(scale: float) -> Floats:
        return desk.thriftiest(np.maximum(floors[:-1], scale * target[:-1]))

    # Just short of the whole target and budget, so that no rounding error can overdraw the cash.
    ample = keep + 3 * _SPENDING_ERROR * desk.size
    plain = scaled_down(_largest(lambda x: desk.affords(scaled_down(x), ample), 1 - 1e-13))
    # That margin is no reason to place an order.
    real = np.where((plain < 0) & (-plain * desk.prices < DUST * desk.size), 0.0, plain)
    plain = real if desk.affords(real, keep) else plain
    if not (desk.lots.any() or desk.fee or desk.min_trade):
        return plain
    # The solver works to a tolerance, so its answer is checked, and sought again with a margin.
    for margin in (0.0, 1e-6 * desk.size):
        solved = _solve(desk, target, desk.thriftiest(floors[:-1]), keep + margin)
        if solved is not None and desk.affords(solved, keep):
            return min(solved, plain, key=lambda orders: desk.shortfall(orders, target))
    return plain


def _affordable_floors(desk: Desk, benchmark: Floats, learner: Floats, buffer: float) -> Floats:
    def eased(floors: Floats) -> Floats:
        return np.maximum(floors - DUST * desk.size, 0)

    def affordable(floors: Floats) -> bool:
        floors = eased(floors)
        return desk.affords(desk.thriftiest(floors[:-1]), max(floors[-1], buffer))

    if affordable(benchmark):
        return eased(benchmark + learner * _largest(lambda x: affordable(benchmark + x * learner)))
    return eased(benchmark * _largest(lambda x: affordable(x * benchmark)))


def _largest(allowed: Callable[[float], bool], high: float = 1.0) -> float:
    """The largest number from 0 to `high` that is allowed, given that all below it are."""
    if allowed(high):
        return high
    low = 0.0
    while high - low > 1e-13:
        middle = (low + high) / 2
        low, high = (middle, high) if allowed(middle) else (low, middle)
    return low


def _solve(desk: Desk, target: Floats, lowest: Floats, keep: float) -> Floats | None:
    """Minimise `Desk.shortfall` over orders of at least `lowest`; None if none was found."""
    import cvxpy as cp

    # Money is in ten-thousandths of the account, so that the solver's tolerances suit any size.
    money = desk.size / 1e4
    whole: Flags = desk.lots * desk.prices >= _FINE_LOT * desk.size
    unit = np.where(whole, desk.lots, money / desk.prices)
    worth = unit * desk.prices / money
    wanted = target[:-1] / desk.prices - desk.held
    # Nothing is gained by buying past the target, except to reach a floor or the minimum trade.
    highest = np.maximum(desk.round_up(wanted), lowest)
    highest = np.where(highest > 0, np.maximum(highest, desk.smallest), 0.0)

    def in_units(shares: Floats) -> Floats:
        return np.where(whole, np.round(shares / unit), shares / unit)

    most_bought, most_sold = in_units(highest), in_units(np.maximum(-lowest, 0))
    integer = (np.flatnonzero(whole),) if whole.any() else False
    count = len(unit)
    bought = cp.Variable(count, integer=integer, bounds=[in_units(lowest.clip(0)), most_bought])
    sold = cp.Variable(count, integer=integer, bounds=[np.zeros(count), most_sold])
    short, cash_short = cp.Variable(count, nonneg=True), cp.Variable(nonneg=True)
    change, goal = bought - sold, wanted / unit
    cash = desk.cash / money - worth * (1 + desk.costs) @ bought + worth * (1 - desk.costs) @ sold
    # The line between the lots on either side of the target cuts off no whole order, and leaves
    # the relaxed problem with almost nothing to branch on.
    below = np.floor(goal)
    constraints = [
        short >= goal - change,
        short >= cp.multiply((goal - below) * whole, below + 1 - change),
    ]
    if switched := bool(desk.fee or desk.min_trade):
        buys, sells = cp.Variable(count, boolean=True), cp.Variable(count, boolean=True)
        least = in_units(desk.smallest)
        cash -= desk.fee / money * cp.sum(buys + sells)
        constraints += [buys + sells <= 1]
        for amount, placed, most in ((bought, buys, most_bought), (sold, sells, most_sold)):
            constraints += [
                amount >= cp.multiply(least, placed),
                amount <= cp.multiply(most, placed),
            ]
    constraints += [cash >= keep / money, cash_short >= target[-1] / money - cash]
    distance = worth @ short + cash_short + _TURNOVER_WEIGHT * worth @ (bought + sold)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # stopping at the limit on nodes is expected
        try:
            cp.Problem(cp.Minimize(distance), constraints).solve(solver=cp.HIGHS, **_HIGHS_OPTIONS)
        except cp.SolverError:
            return None
    if bought.value is None:
        return None
    units = np.where(whole, np.round(change.value), change.value)
    orders = -desk.round_up(-units * unit)
    if switched:
        buying, selling = buys.value > 0.5, sells.value > 0.5
        orders = buying * np.maximum(orders, desk.smallest) + selling * np.minimum(
            orders, -desk.smallest
        )
    orders[np.abs(orders) * desk.prices <= DUST * desk.size] = 0.0
    allowed: Floats = np.clip(orders, lowest, highest) + 0.0
    return allowed
