"""Money that enters and leaves the account, and the check that nothing else has."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from portfolio.arrays import Floats
from portfolio.engine.books import SAFE, Books
from portfolio.errors import DataError, SettingError, require_number

_FILL_ROWS = 5  # orders are taken to be placed within this many rows of their run
_SLIPPAGE = 0.005  # of each trade, beyond the closing prices of those rows
_INTEREST = 0.06  # the most that a broker is taken to pay on cash, a year


@dataclass(frozen=True)
class Flows:
    """The flows that the user declares at one run, in money."""

    deposit: float = 0.0
    """Has arrived since the last run, and is in the holdings."""
    withdrawn: float = 0.0
    """Has left since the last run, beyond what that run raised."""
    withdraw: float = 0.0
    """Is still in the holdings: the orders raise it, and it leaves before the next run."""

    def __post_init__(self) -> None:
        for name, amount in vars(self).items():
            require_number(name, amount, at_least=0)
            object.__setattr__(self, name, float(amount))

    @classmethod
    def of(cls, summary: Mapping[str, Any]) -> Self:
        """Those of a run in the ledger."""
        return cls(**{field.name: summary[field.name] for field in fields(cls)})

    def __bool__(self) -> bool:
        return any(vars(self).values())

    @property
    def arrived(self) -> float:
        return self.deposit - self.withdrawn

    def __str__(self) -> str:
        return " ".join(f"--{name} {amount:.2f}" for name, amount in vars(self).items() if amount)


@dataclass(frozen=True, eq=False)
class Expectation:
    """What the last run leads one to expect of the holdings. Arrays are in money, cash last."""

    before: Floats
    """As reported at the last run, less its withdrawal."""
    planned: Floats
    """After its orders."""
    growth: Floats
    """Rows x assets, from the last run to this one."""
    years: float

    def unexplained(self, values: Floats, arrived: float) -> float:
        """The money that no trades at the prices since the last run could have made or lost.

        Adjusted prices reinvest dividends and hide splits. So here a dividend paid in cash is
        just a sale, and a split is nothing at all.
        """
        growth, now = self.growth[:, :-1], self.growth[-1, :-1]
        bought = values[:-1] - self.before[:-1] * now
        order = (self.planned - self.before)[:-1] * now
        as_ordered = np.clip(bought, np.minimum(order, 0), np.maximum(order, 0))
        # The cash that it took, on each row, to buy what is worth 1 now.
        price = np.divide(growth, now, out=np.ones_like(growth), where=now > 0)
        early, other = price[: _FILL_ROWS + 1] * as_ordered, price * (bought - as_ordered)
        slippage = _SLIPPAGE * np.abs(bought).sum()
        least_spent = early.min(axis=0).sum() + other.min(axis=0).sum() - slippage
        most_spent = early.max(axis=0).sum() + other.max(axis=0).sum() + slippage
        rate = max(_INTEREST * self.years, self.growth[-1, -1] - 1)
        charges = self.before.sum() - self.planned.sum()
        lowest = self.before[-1] - most_spent - charges
        highest = self.before[-1] - least_spent + rate * max(self.before[-1], values[-1], 0)
        cash = values[-1] - arrived
        return float(cash - np.clip(cash, lowest, highest))

    def difference(self, values: Floats, arrived: float) -> float:
        """How far the account is above what exact fills and reinvested dividends would give."""
        return float(values.sum() - arrived - self.planned @ self.growth[-1])

    def path(self, values: Floats, arrived: float) -> Floats:
        """The account's value on each row, had it held all along what it holds now."""
        now = self.growth[-1]
        held = np.append(values[:-1], values[-1] - arrived)
        worth: Floats = self.growth @ np.divide(held, now, out=self.planned.copy(), where=now > 0)
        return worth


def require_explained(
    expectation: Expectation, values: Floats, flows: Flows, raised: float, tolerance: float
) -> None:
    """Stop and ask about a change in value. `raised` is the last run's withdrawal."""
    gap = expectation.unexplained(values, flows.arrived)
    difference = expectation.difference(values, flows.arrived)

    def is_about(amount: float, within: float) -> bool:
        return bool(amount) and abs(difference - amount) <= within * abs(amount)

    # A flow that is out of step with the holdings shows even where it is within the tolerance.
    large = abs(gap) > tolerance * values.sum() + 0.005
    within = 0.25 if large else 0.02
    if is_about(-flows.arrived, within):
        advice = (
            "The holdings do not seem to show the declared flow yet, or it was declared at an "
            "earlier run: export them again, or leave the flow out"
        )
    elif is_about(-flows.withdraw, within):
        advice = (
            f"If the withdrawal has already left, give --withdrawn {flows.withdraw:.2f} in place "
            "of --withdraw"
        )
    elif is_about(raised, within):
        advice = (
            f"If the last run's withdrawal has not left, give --deposit {raised:.2f}, with "
            f"--withdraw {raised:.2f} if it still will"
        )
    elif large:
        flag = "--deposit" if gap > 0 else "--withdrawn"
        advice = (
            f"Was money {'paid in' if gap > 0 else 'taken out'}? Give the amount with {flag}. "
            "Otherwise check the holdings for a missing row, a typo or a split"
        )
    else:
        return
    amount = difference if difference * gap >= 0 else gap
    raise DataError(
        f"the holdings are worth {values.sum():,.2f}, which is {abs(amount):,.2f} "
        f"{'more' if amount > 0 else 'less'} than prices and declared flows explain. {advice}. "
        "If it is a real gain or loss, add --accept-change"
    )


def apply_flows(books: Books, values: Floats, flows: Flows, costs: Floats) -> float:
    """Pass the flows on to the benchmark and the learner; return the factor by which they grew."""
    base = float(values.sum()) - flows.arrived
    if base <= 0:
        raise DataError(
            f"the deposit of {flows.deposit:,.2f} is not less than the holdings, which are worth "
            f"{values.sum():,.2f} and must include it"
        )
    # Selling a fraction of each account costs each its own, and keeps every floor as it was.
    selling = float(values @ costs / values.sum())
    if flows.withdraw >= values.sum() * (1 - selling):
        raise SettingError(
            f"cannot withdraw {flows.withdraw:,.2f} and go on: selling everything raises "
            f"{values.sum() * (1 - selling):,.2f}"
        )
    to_sell = max(flows.withdraw - max(flows.arrived, 0), 0)
    factor = float(values.sum() - flows.withdraw - to_sell * selling / (1 - selling)) / base
    move_money(books.holdings[:SAFE], factor)
    books.round_start[books.round_start > 0] *= factor
    return factor


def move_money(accounts: Floats, factor: float) -> None:
    """Make each account worth `factor` times as much: by adding cash, or selling a fraction."""
    if factor > 1:
        accounts[:, -1] += (factor - 1) * accounts.sum(axis=1)
    else:
        accounts *= factor
