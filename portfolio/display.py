"""Notices, progress, and users' text on its way to a terminal or a spreadsheet."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

from portfolio.files import replacing

if TYPE_CHECKING:
    import pandas as pd

Item = TypeVar("Item")

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PATIENCE_SECONDS = 1.0


def plain(text: object) -> str:
    """Text in which no character can steer a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def notify(message: str) -> None:
    """Tell the user something, on standard error."""
    print(plain(message), file=sys.stderr, flush=True)


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Yield the items; a progress bar appears on a terminal once they have taken a second."""
    began = time.monotonic()
    remaining = iter(items)
    for done, item in enumerate(remaining, 1):
        yield item
        if time.monotonic() - began > _PATIENCE_SECONDS and sys.stderr.isatty():
            from rich.console import Console
            from rich.markup import escape
            from rich.progress import Progress

            with Progress(
                console=Console(stderr=True), transient=True, redirect_stdout=False
            ) as bar:
                task = bar.add_task(escape(plain(description)), total=total, completed=done)
                for later in remaining:
                    yield later
                    bar.advance(task)


def spreadsheet_safe(cell: Item) -> Item | str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(table: pd.DataFrame, path: str | os.PathLike[str], *, index: bool = True) -> None:
    """Write a table, whole or not at all, with its labels and text cells kept as text."""
    safe = table.rename(columns=spreadsheet_safe)
    safe.index = safe.index.set_names([spreadsheet_safe(name) for name in table.index.names])
    if safe.index.dtype.kind == "O":
        safe = safe.rename(index=spreadsheet_safe)
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind == "O":
            safe.isetitem(position, safe.iloc[:, position].map(spreadsheet_safe).to_numpy())
    with replacing(path) as scratch:
        safe.to_csv(scratch, index=index)
