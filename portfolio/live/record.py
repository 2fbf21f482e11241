"""The ledger's entries, labelled with dates and assets."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from portfolio.live.flows import Flows
from portfolio.live.store import Entry

Outcome = Literal["saved", "replaced", "unchanged", "dry run", "undone"]

ORDER_COLUMNS = ["date", "side", "symbol", "quantity", "price", "amount", "cost"]


class Run:
    """One run of an account. Money is taken before its orders, and before any withdrawal.

    orders: what to trade, sales first.
    value, promised, cushion: what the holdings are worth, the floor under them, and the gap.
    secured_before, secured_after: the fraction of the benchmark that the holdings keep up with on
        any path of prices: as reported, and once the orders are filled.
    floors_hold: whether the holdings will then meet every position floor.
    flows: the `deposit`, `withdrawn` and `withdraw` that were declared.
    reasons, warnings: why there are orders or none, and what else the user should know.
    outcome: what became of the run: saved, replaced, unchanged, dry run or undone.
    """

    def __init__(
        self,
        entry: Entry,
        definition: Mapping[str, Any],
        outcome: Outcome = "saved",
        notices: Sequence[str] = (),
    ) -> None:
        self._entry, self._definition, summary = entry, definition, entry.summary
        self.number, self.outcome, self.notices = entry.number, outcome, list(notices)
        self.date = pd.Timestamp(summary["date"])
        today = {name: column[-1] for name, column in summary["days"].items()}
        self.value: float = today["safe"]
        self.promised: float = today["promised"]
        self.cushion = self.value - self.promised
        self.benchmark: float = today["benchmark"]
        self.learner: float = today["learner"]
        self.share: float = summary["share"]
        self.secured_before: float = summary["secured_before"]
        self.secured_after: float = summary["secured_after"]
        self.floors_hold: bool = summary["floors_hold"]
        self.flows = Flows.of(summary)
        self.reasons: list[str] = summary["reasons"]
        self.warnings: list[str] = summary["warnings"]
        self.cash_after: float = entry.positions["after"][-1]
        self.trade_due = any(entry.positions["order"])

    @cached_property
    def positions(self) -> pd.DataFrame:
        """By symbol: `held` and `order` in shares, the `price` and the order's `cost`; then, in
        money after the trade, the holding (`after`), its `target`, its `floor`, and what the
        `benchmark` and the `learner` hold."""
        symbols = pd.Index(self._definition["assets"], name="symbol")
        return pd.DataFrame(self._entry.positions, symbols)

    @cached_property
    def orders(self) -> pd.DataFrame:
        return pd.DataFrame(self._orders(), columns=ORDER_COLUMNS)

    @cached_property
    def holdings_after(self) -> "pd.Series[float]":
        """The quantities once the orders are filled at their prices and any withdrawal has left."""
        held = np.add(self._entry.positions["held"], self._entry.positions["order"])
        held[-1] = self.cash_after
        return pd.Series(held, pd.Index(self._definition["assets"], name="symbol"), name="quantity")

    def summary(self) -> dict[str, Any]:
        """Everything about the run as plain data."""
        stored, definition = self._entry.summary, self._definition
        figures = "value promised cushion benchmark learner share secured_before secured_after"
        return {
            "run": self.number,
            "date": stored["date"],
            "outcome": self.outcome,
            "since": definition["since"],
            "promise": definition["promise"],
            "floor": definition["settings"]["floor"],
            "guard": definition["settings"]["guard"],
            "renew": definition["settings"]["renew"],
            "void": stored["void"],
            **{name: getattr(self, name) for name in figures.split()},
            "floors_hold": self.floors_hold,
            **vars(self.flows),
            "difference": stored["difference"],
            "orders": [dict(zip(ORDER_COLUMNS, row, strict=True)) for row in self._orders()],
            "cash_after": self.cash_after,
            "positions": {
                symbol: {name: column[i] for name, column in self._entry.positions.items()}
                for i, symbol in enumerate(definition["assets"])
            },
            "reasons": self.reasons,
            "warnings": self.warnings,
            "rules": stored["rules"],
        }

    def _orders(self) -> list[tuple[Any, ...]]:
        positions, date = self._entry.positions, self._entry.summary["date"]
        columns = (positions[name] for name in ("order", "price", "cost"))
        rows = [
            (date, "buy" if size > 0 else "sell", symbol, abs(size), price, abs(size) * price, cost)
            for symbol, size, price, cost in zip(self._definition["assets"], *columns, strict=True)
            if size
        ]
        return sorted(rows, key=lambda row: row[1] == "buy")


def history_of(entries: Sequence[Entry]) -> pd.DataFrame:
    """Every row of prices since the start."""
    columns: dict[str, list[Any]] = {name: [] for name in (*entries[0].summary["days"], "run")}
    for entry in entries:
        days = entry.summary["days"]
        for name, column in days.items():
            columns[name] += column
        columns["run"] += [False] * (len(days["date"]) - 1) + [True]
    table = _by_date(pd.DataFrame(columns))
    table.insert(4, "cushion", table["safe"] - table["promised"])
    return table


def ledger_of(entries: Sequence[Entry]) -> pd.DataFrame:
    """One row for each run."""
    rows = []
    for _, summary, positions in entries:
        today = {name: column[-1] for name, column in summary["days"].items() if name != "units"}
        amounts = np.abs(positions["order"]) * positions["price"]
        rows.append(
            {
                **today,
                "cushion": today["safe"] - today["promised"],
                "flow": summary["deposit"] - summary["withdrawn"] - summary["withdraw"],
                "difference": summary["difference"],
                "orders": np.count_nonzero(amounts),
                "traded": amounts.sum(),
                "costs": sum(positions["cost"]),
                **{name: summary[name] for name in ("share", "secured_before", "secured_after")},
            }
        )
    return _by_date(pd.DataFrame(rows))


def _by_date(table: pd.DataFrame) -> pd.DataFrame:
    dates = pd.to_datetime(table.pop("date"), format="ISO8601")
    return table.set_axis(pd.DatetimeIndex(dates, name="Date"))
