"""portfolio backtest"""

from pathlib import Path
from typing import Any

import click

from portfolio.cli.price_options import PriceSource, price_options
from portfolio.cli.settings_options import settings_options
from portfolio.display import notify


@click.command(epilog="`portfolio strategies` lists every strategy with its settings.")
@click.argument("prices", nargs=-1, type=click.Path(path_type=Path))
@settings_options()
@click.option(
    "--out",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="Write wealth.csv, weights.csv and summary.json here.",
)
@click.option("--no-report", is_flag=True, help="Leave report.html out of --out.")
@click.option("--overwrite", is_flag=True, help="Replace files that are not an earlier result.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@price_options
def backtest(
    prices: tuple[Path, ...],
    settings: dict[str, Any],
    price_source: PriceSource,
    out: Path | None,
    no_report: bool,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Backtest your policy, a learner and their guarded mix on PRICES (files or a folder).

    With no PRICES, it runs on a simulated market of STOCKS, BONDS and GOLD.
    """
    from portfolio import api
    from portfolio.market.sample import sample_prices
    from portfolio.reports.summary import to_json

    table = price_source.load(prices)
    result = api.backtest(sample_prices() if table is None else table, **settings)
    if out is not None:
        result.save(out, report=not no_report, overwrite=overwrite)
    for notice in result.notices:
        notify(notice)
    click.echo(to_json(result.summary()) if as_json else str(result))
