"""One run: from the saved state, fresh prices and real holdings to orders and a ledger entry."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from portfolio.arrays import Flags, Floats, Ints
from portfolio.engine.books import (
    BENCHMARK,
    FELL_BEHIND,
    GUARDED,
    LEARNER,
    MET_HALT,
    RENEWED,
    SAFE,
    SHARE,
    TRADED,
)
from portfolio.engine.certificate import ROUNDING
from portfolio.errors import DataError, SettingError, some
from portfolio.live.flows import Expectation, Flows, apply_flows, move_money, require_explained
from portfolio.live.inputs import Snapshot, require_new_export, require_same_units
from portfolio.live.overshoot import overshoots
from portfolio.live.rounding import Desk, choose_orders
from portfolio.live.rules import AccountRules
from portfolio.live.simulation import Interval, LiveSimulation
from portfolio.live.store import Entry

_FILLED = 0.02  # an order that is this close to its size counts as filled


@dataclass(eq=False)
class Runner:
    """Carries out one run on a simulation that has been advanced to the snapshot's row."""

    simulation: LiveSimulation
    interval: Interval
    snapshot: Snapshot
    rules: AccountRules
    flows: Flows
    previous: Entry | None
    accept_change: bool = False
    reasons: list[str] = field(default_factory=list)
    """Why there are orders, or none."""
    warnings: list[str] = field(default_factory=list)

    def run(self) -> Entry:
        simulation, values, flows = self.simulation, self.snapshot.values, self.flows
        books = simulation.books
        if self.previous is None:
            if values[-1] < 0:
                raise DataError(f"CASH is {values[-1]:,.2f}; the promise cannot start from a debt")
            books.holdings[:] = values
        else:
            self._check_value(self.previous)
        intended, before = books.holdings[SAFE].copy(), books.holdings[:SAFE].copy()
        promise = simulation.scaled_accounts
        factor = apply_flows(books, values, flows, simulation.rules.costs)
        days = self._days(before, promise)
        move_money(promise, values.sum() / (values.sum() - flows.arrived))
        secured_before = secured_floor(values, promise[BENCHMARK])

        available = np.append(values[:-1], values[-1] - flows.withdraw)
        if factor > 1:
            simulation.invest_deposit(before)
        trace = simulation.trade(available)
        events = int(np.bitwise_or.reduce([*self.interval.trace.events[:, 0], trace.events[0, 0]]))
        if events & TRADED:
            self._explain_trade(trace.traded[0], events)
        else:  # the target is the last one, drifted, for the money that there now is
            books.holdings[SAFE] = simulation.moved_to(intended, available)
        owed = self._owed(books.holdings[SAFE])
        target = self._with_buffer(books.holdings[SAFE], owed.sum(axis=0))
        orders = self._orders(available, target, owed, scheduled=bool(events & TRADED))

        after = self._after(orders)
        if events & TRADED or orders.any():
            aims = books.holdings[SAFE], books.holdings[BENCHMARK]
            self.warnings += overshoots(simulation.settings, self.snapshot.assets, after, *aims)
        if stuck := self._named(~_each_covers(after, owed.sum(axis=0)) & ~simulation.tradable):
            self.warnings.append(f"Below the position floor, and halted: {stuck}.")
        summary = {
            "date": self.snapshot.date,
            **vars(flows),
            "difference": self._expectation.difference(values, flows.arrived)
            if self.previous
            else 0.0,
            "units": self._units * factor,
            "share": float(books.standing[0, SHARE]),
            "secured_before": secured_before,
            "secured_after": secured_floor(after, simulation.scaled_accounts[BENCHMARK]),
            "floors_hold": _covers(after, owed.sum(axis=0)),
            "void": self._void(events),
            "reasons": self.reasons,
            "warnings": [*dict.fromkeys(simulation.notices), *self.warnings],
            "rules": self.rules.to_dict(),
            "days": days,
        }
        charges = np.zeros(len(values))
        charges[self._tradable] = self._desk.charges(orders[self._tradable])
        positions = {
            "held": self.snapshot.held,
            "price": self.snapshot.prices,
            "order": orders,
            "cost": charges,
            "after": after,
            "target": target,
            "floor": owed.sum(axis=0),
            "benchmark": books.holdings[BENCHMARK],
            "learner": books.holdings[LEARNER],
        }
        number = self.previous.number + 1 if self.previous else 1
        return Entry(number, summary, {name: array.tolist() for name, array in positions.items()})

    def _named(self, chosen: Flags) -> str:
        """The chosen assets, for a message; empty if there are none."""
        names = [self.snapshot.assets[i] for i in np.flatnonzero(chosen)]
        return some(names)

    @property
    def _units(self) -> float:
        """What the flows so far have multiplied the accounts by."""
        return float(self.previous.summary["units"]) if self.previous else 1.0

    @cached_property
    def _tradable(self) -> Ints:
        return np.flatnonzero(self.simulation.tradable[:-1])

    @cached_property
    def _desk(self) -> Desk:
        snapshot, rules, tradable = self.snapshot, self.rules, self._tradable
        return Desk(
            snapshot.held[tradable],
            snapshot.prices[tradable],
            rules.lots(snapshot.assets[:-1])[tradable],
            self.simulation.rules.costs[tradable],
            snapshot.held[-1] - self.flows.withdraw,
            rules.fee,
            rules.min_trade,
            rules.buy_only,
        )

    @cached_property
    def _expectation(self) -> Expectation:
        assert self.previous is not None
        summary, positions = self.previous.summary, self.previous.positions
        before = np.multiply(positions["held"], positions["price"])
        before[-1] -= summary["withdraw"]
        years = (pd.Timestamp(self.snapshot.date) - pd.Timestamp(summary["date"])).days / 365
        return Expectation(before, np.array(positions["after"]), self.interval.growth, years)

    @cached_property
    def _unfilled(self) -> str:
        """The assets whose last orders the holdings do not show in full."""
        if self.previous is None:
            return ""
        positions, snapshot = self.previous.positions, self.snapshot
        orders, growth = np.array(positions["order"]), self.interval.growth[-1]
        # Dividends paid in cash change the value; splits and reinvested ones, the quantity.
        missed = np.abs(snapshot.held - positions["held"] - orders) > _FILLED * np.abs(orders)
        price, planned = positions["price"] * growth, self._expectation.planned * growth
        split = np.abs(price - snapshot.prices) > 0.1 * snapshot.prices  # both may have happened
        missed &= np.abs(snapshot.values - planned) > _FILLED * (
            np.abs(orders) * price + split * planned
        )
        return self._named(missed & (orders != 0) & self.simulation.tradable)

    def _check_value(self, previous: Entry) -> None:
        if not self.accept_change:
            require_same_units(self.snapshot, previous.positions, self.interval.growth[-1])
            require_new_export(self.snapshot, previous.positions, previous.summary["date"])
            values, raised = self.snapshot.values, previous.summary["withdraw"]
            require_explained(self._expectation, values, self.flows, raised, self.rules.tolerance)
        if self._unfilled:
            self.warnings.append(
                f"The holdings differ from what the orders of {previous.summary['date']} should "
                f"have left, in {self._unfilled}; the promise does not cover that. "
                "If the holdings are out of date, export them again and rerun BEFORE you trade."
            )

    def _days(self, accounts: Floats, promise: Floats) -> dict[str, list[Any]]:
        """The history since the last run. Today's row includes the flows that have arrived."""
        settings, interval, values = self.simulation.settings, self.interval, self.snapshot.values
        wealth = np.vstack([interval.trace.wealth[:-1, :SAFE], accounts.sum(axis=1)])
        scales = np.divide(promise.sum(axis=1), wealth[-1], out=np.ones(2), where=wealth[-1] > 0)
        safe, units = np.full(len(wealth), values.sum()), np.full(len(wealth), self._units)
        if self.previous:
            safe[:-1] = self._expectation.path(values, self.flows.arrived)[1:-1]
        factor = values.sum() / (values.sum() - self.flows.arrived)
        wealth[-1] *= factor
        units[-1] *= factor
        panel = self.snapshot.panel
        return {
            "date": [panel.when(row) for row in range(len(panel) - len(wealth), len(panel))],
            "safe": safe.tolist(),
            "benchmark": wealth[:, BENCHMARK].tolist(),
            "learner": wealth[:, LEARNER].tolist(),
            "promised": (wealth @ (scales * (settings.floor, settings.reserve_in_force))).tolist(),
            "units": units.tolist(),
        }

    def _explain_trade(self, traded: Floats, events: int) -> None:
        if self.previous is None:
            self.reasons.append("The promise starts, and all three accounts pay to move.")
        else:
            movers = {"the benchmark": traded[BENCHMARK], "the learner": traded[LEARNER]}
            names = [name for name, amount in movers.items() if amount > 0]
            verb = "trades" if len(names) == 1 else "trade"
            self.reasons.append(
                f"{' and '.join(names).capitalize()} {verb} today." if names else "A trade is due."
            )
        share = self.simulation.books.standing[0, SHARE]
        guard = ", as far as the guard allows" if events & GUARDED else ""
        self.reasons.append(
            f"The target follows the benchmark with {1 - share:.1%} of the account and the "
            f"learner with {share:.1%}{guard}."
        )
        if events & RENEWED:
            self.reasons.append("The promise is measured afresh from today.")

    def _with_buffer(self, target: Floats, floors: Floats) -> Floats:
        """The target with room for the cash buffer, taken first from what is above the floors."""
        target, tradable = target.copy(), self._tradable
        for kept in (floors[tradable], 0.0):
            spare = np.maximum(target[tradable] - kept, 0)
            if (extra := min(self.rules.cash_buffer - target[-1], spare.sum())) > 0:
                target[tradable] -= extra * spare / spare.sum()
                target[-1] += extra
        return target

    def _owed(self, target: Floats) -> Floats:
        """The position floors: the benchmark's part, and the learner's."""
        settings = self.simulation.settings
        parts = np.array([[settings.floor], [settings.reserve_in_force]]) * settings.guard
        owed: Floats = parts * self.simulation.scaled_accounts
        if settings.max_drop is not None:  # the guard itself may then go below the floors
            total = owed.sum(axis=0)
            owed *= np.divide(target, total, out=np.ones_like(total), where=target < total).clip(0)
        return owed

    def _orders(self, held: Floats, target: Floats, owed: Floats, *, scheduled: bool) -> Floats:
        """Decide whether to trade, and if so choose the orders."""
        rules, flows, floors = self.rules, self.flows, owed.sum(axis=0)
        nothing = np.zeros(len(held))
        keep = self._cash_to_keep()
        if flows.arrived > flows.withdraw:
            self.reasons.append(f"A deposit of {flows.deposit:,.2f} is to be invested.")
        if flows.withdraw:
            self.reasons.append(f"{flows.withdraw:,.2f} is to be set aside for a withdrawal.")
        # A buffer that slippage has dented is restored at the next trade, not by one of its own.
        needed = flows.arrived > flows.withdraw or (
            held[-1] < (keep if flows.withdraw else 0) - ROUNDING * held.sum()
        )
        if needed and held[-1] < 0 and not flows.withdraw:
            self.reasons.append(f"Cash is overdrawn by {-held[-1]:,.2f}.")
        covered = _covers(held, floors)
        if not scheduled:
            self.reasons.append("Neither the benchmark nor the learner is due to trade.")
            if covered and not (needed or self._unfilled):
                return nothing
            if self._unfilled:
                self.reasons.append("The last orders remain to be completed.")
        gap = np.abs(held / held.sum() - target / target.sum()).max()
        if covered and not needed and gap <= rules.band and rules.band:
            self.reasons.append(
                f"The floors hold, and the furthest weight is {gap:.2%} from its target, within "
                f"the band of {rules.band:.2%}."
            )
            return nothing

        orders, movable = nothing.copy(), np.append(self._tradable, len(held) - 1)
        if len(self._tradable):
            benchmark, learner = owed[:, movable]
            chosen = choose_orders(self._desk, target[movable], benchmark, learner, keep)
            orders[self._tradable] = chosen
        if not (covered or needed) and (rules.band or not scheduled):
            low = self._named(~_each_covers(held, floors))
            self.reasons.append(f"Below the position floor: {low}.")
        after = self._after(orders)
        if not (scheduled or needed or self._unfilled or _covers(after, floors)):
            # Where the floors are out of reach, only a better floor is worth a trade of its own.
            now, then = (secured_floor(each, owed[BENCHMARK]) for each in (held, after))
            if min(then, 1) <= now + 1e-3:
                orders = nothing
        if not orders.any():
            self.reasons.append("No order that the rules allow would bring the account closer.")
        return orders

    def _cash_to_keep(self) -> float:
        """The buffer, once it is sure that it and any withdrawal can be raised."""
        desk, rules, withdraw = self._desk, self.rules, self.flows.withdraw
        sales = desk.thriftiest(np.zeros(len(desk.held)))
        if desk.affords(sales, rules.cash_buffer):
            return rules.cash_buffer
        most = desk.cash_after(sales)
        if withdraw and not desk.affords(sales, 0):
            how = "buy_only allows no sales, and cash is" if rules.buy_only else "sales raise only"
            raise SettingError(f"cannot withdraw {withdraw:,.2f}: {how} {most + withdraw:,.2f}")
        if not rules.buy_only:
            raise SettingError(
                f"cash_buffer is {rules.cash_buffer:,.2f}, but selling all that can be sold "
                f"leaves {most:,.2f}"
            )
        return most

    def _after(self, orders: Floats) -> Floats:
        """The holdings in money, once the orders are filled and any withdrawal has left."""
        after = (self.snapshot.held + orders) * self.snapshot.prices
        cash = self._desk.cash_after(orders[self._tradable])
        after[-1] = 0.0 if -1e-13 * self._desk.size < cash < 0 else cash
        return after

    def _void(self, events: int) -> str | None:
        """Under max_drop, why nothing more is promised."""
        if self.previous and self.previous.summary["void"]:
            return str(self.previous.summary["void"])
        if events & FELL_BEHIND:
            return (
                f"By {self.snapshot.date} the learner had fallen behind the benchmark by more "
                "than max_drop within a round"
            )
        if events & MET_HALT:
            return f"The trade on {self.snapshot.date} met a halted holding"
        return None


def secured_floor(held: Floats, benchmark: Floats) -> float:
    """The fraction of the benchmark that these holdings keep up with, whatever prices do."""
    if held[-1] < -ROUNDING * held.sum():  # a debt stays as it is however far prices fall
        return 0.0
    counted = benchmark > ROUNDING * benchmark.sum()
    return max(float((held[counted] / benchmark[counted]).min()), 0.0) if counted.any() else 1.0


def _each_covers(held: Floats, floors: Floats) -> Flags:
    covered: Flags = held >= floors - ROUNDING * held.sum()
    return covered


def _covers(held: Floats, floors: Floats) -> bool:
    return bool(_each_covers(held, floors).all())
