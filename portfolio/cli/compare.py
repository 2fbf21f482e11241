"""portfolio compare"""

from pathlib import Path
from typing import Any

import click

from portfolio.cli.price_options import PriceSource, price_options
from portfolio.cli.study_options import LISTS, study_options


@click.command(epilog=LISTS)
@click.argument("prices", nargs=-1, type=click.Path(path_type=Path))
@study_options
@price_options
def compare(
    prices: tuple[Path, ...],
    settings: dict[str, Any],
    price_source: PriceSource,
    workers: int | None,
) -> Any:
    """Compare learners, combiners or floors against one benchmark on PRICES, guarded and alone.

    With no --learner and no list of values, it compares every learner. With no PRICES, it runs on
    a simulated market.
    """
    from portfolio import api_studies
    from portfolio.market.sample import sample_prices

    table = price_source.load(prices)
    table = sample_prices() if table is None else table
    return api_studies.compare(table, workers=workers, **settings)
