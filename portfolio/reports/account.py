"""A real account and its runs, with the ways to show and save them."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from portfolio.display import write_csv
from portfolio.errors import PortfolioError
from portfolio.live.account import SavedAccount
from portfolio.live.record import ORDER_COLUMNS, Run, history_of, ledger_of
from portfolio.reports.account_text import closest_approach, run_text, status_text
from portfolio.reports.summary import plain_data


class Rebalance(Run):
    """What `Account.rebalance` returns: the figures of a `Run`, and their presentation."""

    def save_orders(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the orders as CSV. With none, only the header is left, so no old order lingers."""
        require_orders_file(path, overwrite)
        orders = self.orders.round({"amount": 2, "cost": 2})
        orders["quantity"] = [np.format_float_positional(q, trim="-") for q in orders["quantity"]]
        write_csv(orders, path, index=False)

    def __repr__(self) -> str:
        return run_text(self.summary())


class Account(SavedAccount[Rebalance]):
    """A real account, kept in one file: holdings in, orders out. It never sends an order.

    `Account.init` starts the promise, `Account(path)` opens it, and `rebalance` runs it. A
    benchmark or learner that is a Python object from no file is given again at each opening.
    """

    run_type = Rebalance

    def summary(self) -> dict[str, Any]:
        """The last run, the ledger and every setting, as plain data."""
        entries = self._entries()
        summary: dict[str, Any] = plain_data(
            {
                **Run(entries[-1], self.definition).summary(),
                "verdict": closest_approach(history_of(entries)),
                "ledger": ledger_of(entries).rename_axis("date").reset_index().to_dict("records"),
                "settings": self.definition["settings"],
            }
        )
        return summary

    def status(self, runs: int = 12) -> str:
        """The floor in money, the cushion above it and the last few runs."""
        entries = self._entries()
        last, verdict = Run(entries[-1], self.definition), closest_approach(history_of(entries))
        return status_text(str(self.path), last.summary(), ledger_of(entries[-runs:]), verdict)

    def save_ledger(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the ledger as CSV."""
        ledger = self.ledger
        _require_ours(path, overwrite, ["Date", *ledger.columns], "ledger")
        write_csv(ledger, path)

    def report(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the report: one HTML file that opens offline."""
        from portfolio.reports.account_page import account_page

        _refuse_database(Path(path))
        page = account_page(self.path.name, self.definition, self._entries())
        return page.write(path, overwrite=overwrite)

    def __repr__(self) -> str:
        return self.status()


def require_orders_file(path: str | os.PathLike[str], overwrite: bool) -> None:
    """Refuse a path that holds anything but earlier orders, unless told to overwrite it."""
    _require_ours(path, overwrite, ORDER_COLUMNS, "file of orders")


def _require_ours(
    path: str | os.PathLike[str], overwrite: bool, columns: list[str], what: str
) -> None:
    """A file is ours while its header is as we wrote it: a column of notes makes it the user's."""
    target = Path(path)
    _refuse_database(target)
    start = _start_of(target)
    if start and not overwrite and not start.startswith(f"{','.join(columns)}\n".encode()):
        raise PortfolioError(
            f"{target} exists, and is not an earlier {what}; choose another name, or replace it "
            "with --overwrite (overwrite=True in Python)"
        )


def _refuse_database(target: Path) -> None:
    """Not even `overwrite` may destroy an account."""
    if _start_of(target).startswith(b"SQLite format 3"):
        raise PortfolioError(f"{target} is an account or another database; choose another name")


def _start_of(target: Path) -> bytes:
    if not target.exists():
        return b""
    if not target.is_file():
        raise PortfolioError(f"{target} is a folder or a device; name a file")
    try:
        with target.open("rb") as file:
            return file.read(1000)
    except OSError as error:
        raise PortfolioError(f"cannot write {target}: {error.strerror}") from error
