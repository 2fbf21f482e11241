"""A backtest's summary as text."""

import textwrap
from collections.abc import Sequence
from typing import Any

from portfolio.display import plain
from portfolio.reports.formats import counted

_WIDTH = 96
_HOLDINGS_SHOWN = 12


def summary_text(summary: dict[str, Any]) -> str:
    """The promise, whether it held, the accounts side by side and the next allocation."""
    certificate, accounts = summary["certificate"], summary["accounts"]
    dated = summary["calendar"] is not None
    span = (
        f"{summary['start']} to {summary['end']} ({summary['calendar']})" if dated else "no dates"
    )
    market = "SIMULATED market" if summary["simulated"] else "Prices"
    size = f"{counted(summary['assets'], 'asset')}, {summary['rows']:,} rows"
    per, suffix = (" a year", "_per_year") if dated else (", in all", "")
    figures = [
        ("Final wealth, from 1", "final_wealth", "#.5g"),
        *([("Growth a year", "growth_per_year", ".2%")] if dated else []),
        ("Worst drawdown", "worst_drawdown", ".1%"),
        ("Log-loss a row", "mean_log_loss", ".6f"),
        (f"Turnover{per}", f"turnover{suffix}", ",.0%"),
        (f"Costs{per}", f"costs{suffix}", ".2%"),
    ]
    side_by_side = [["", *accounts]] + [
        [
            title,
            *("-" if each[key] is None else format(each[key], form) for each in accounts.values()),
        ]
        for title, key, form in figures
    ]
    parts = [
        paragraph(certificate["promise"]),
        paragraph(certificate["verdict"]),
        *([paragraph(summary["promise_in_money"])] if summary["capital"] else []),
        "",
        paragraph(f"{market}: {size}, {span}"),
        paragraph(f"Benchmark: {summary['benchmark']}   Learner: {summary['learner']}"),
        "",
        aligned(side_by_side),
        f"The split puts {100 - 100 * certificate['floor']:.4g}% into the learner once, and the "
        "rest into the benchmark.",
        "",
        "Next allocation",
        textwrap.indent(_allocation(summary["next_weights"]), "  "),
    ]
    return "\n".join(parts)


def paragraph(text: str) -> str:
    """Text that is safe to print, wrapped to the width of the summary."""
    return textwrap.fill(plain(text), _WIDTH, break_on_hyphens=False, break_long_words=False)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A table that is safe to print, its first column to the left and the rest to the right."""
    cells = [[plain(cell).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in cells
    )


def _allocation(weights: dict[str, float]) -> str:
    ranked = sorted(weights.items(), key=lambda item: (-item[1], item[0]))
    if len(ranked) > _HOLDINGS_SHOWN + 1:
        rest = ranked[_HOLDINGS_SHOWN:]
        ranked[_HOLDINGS_SHOWN:] = [(f"{len(rest):,} others", sum(weight for _, weight in rest))]
    return aligned([[asset, f"{weight:.2%}"] for asset, weight in ranked])
