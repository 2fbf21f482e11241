"""What a table's header says: which asset and which field each column holds."""

import re
from dataclasses import dataclass, field

from portfolio.market import names
from portfolio.market.dates import looks_like_date
from portfolio.market.extent import Extent
from portfolio.market.numbers import is_missing, looks_like_number
from portfolio.market.table import asset_name, name_key

BARE = ""
"""The field of a column that bears only an asset's name."""


@dataclass
class Layout:
    """Columns by asset, and then by field. A table of one asset, or a long one, has the asset ""."""

    columns: dict[str, dict[str, int]] = field(default_factory=dict)
    titles: list[str] = field(default_factory=list)
    """Each column's field as the file writes it, or else its name."""
    symbol: int | None = None
    """In a long table, the column that names each row's asset."""
    identity: int | None = None
    """A column that follows an asset through changes of ticker."""
    clock: int | None = None
    calendar: tuple[int, ...] = ()
    """The columns of months and days, where the date column has only years."""
    unnamed: list[int] = field(default_factory=list)


def read_layout(extent: Extent, column: str | None, one_of_many: bool) -> Layout:
    """`column` is the field that the user asked for; `one_of_many` says that other files come too."""
    table = extent.table
    header = [asset_name(cell) for cell in table.head[extent.header]]
    keys = [name_key(name) for name in header]
    sample = table.rows(extent.rows[:: len(extent.rows) // 4 + 1]) if table.width < 100 else []
    layout = Layout(titles=header)
    free = [c for c in range(table.width) if c != extent.date]

    def holds(column: int, pattern: str) -> bool:
        cells = [row[column] for row in sample if row[column]]
        return bool(cells) and all(re.fullmatch(pattern, cell) for cell in cells)

    for c in list(free):
        if keys[c] in names.CLOCK and holds(c, r"\d\d?:\d\d.*|\d{6}") and extent.date is not None:
            layout.clock = c
        elif (
            extent.date is not None
            and keys[extent.date] == "year"
            and keys[c] in ("month", "day")
            and holds(c, r"\d\d?|[A-Za-z]+")
        ):
            layout.calendar = (c, *layout.calendar) if keys[c] == "month" else (*layout.calendar, c)
        else:
            continue
        free.remove(c)

    pairs = _two_rows(extent, free) or _joined_names(header, free)
    if pairs is None:
        layout.unnamed = [
            c for c in free if not header[c] or re.fullmatch(r"Unnamed: \d+", header[c])
        ]
        free = sorted(set(free) - set(layout.unnamed))
        words = [c for c in free if any(_is_word(row[c]) for row in sample)]
        whole = [
            c
            for c in free
            if keys[c] in names.SYMBOL
            and holds(c, r"\d+")
            and (header[c] not in ("STOCK", "FUND", "ASSET", "NAME", "CODE"))
        ]
        symbols = [
            c
            for c in free
            if keys[c] in names.SYMBOL and (c in words or c in whole or holds(c, "NA|NAN|NULL"))
        ]
        if (
            symbols
            and extent.date is not None
            and (set(keys) & names.FIELDS or len(free) - len({*words, *symbols}) == 1 or column)
        ):
            layout.symbol = min(symbols, key=lambda c: names.SYMBOL.index(keys[c]))
            layout.identity = names.first_of(names.PERMANENT_ID, keys)
        elif words and extent.date is not None and _dates_repeat(extent):
            layout.symbol = next(
                (c for c in words if keys[c] not in (*names.CURRENCY, *names.NOT_ASSETS)), None
            )
        fields = [c for c in free if c not in (layout.symbol, layout.identity)]
        if layout.symbol is not None:
            fields = [c for c in fields if keys[c] in names.FIELDS or c not in (*words, *symbols)]
        if layout.symbol is not None or _are_fields(
            [header[c] for c in fields], column, one_of_many
        ):
            pairs = {c: ("", header[c]) for c in fields}
        else:
            pairs = {c: (header[c], BARE) for c in free}

    for c, (asset, title) in pairs.items():
        key = name_key(title) or title
        fields_of_asset = layout.columns.setdefault(asset, {})
        if key in fields_of_asset:
            if key in (BARE, *names.PRICES, *names.WEIGHT, *names.RETURN):
                raise table.error(
                    extent.header, f"more than one column is called {f'{asset} {title}'.strip()}"
                )
            continue
        fields_of_asset[key] = c
        layout.titles[c] = title or asset
    return layout


def _is_word(cell: str) -> bool:
    return not (
        is_missing(cell) or looks_like_number(cell) or looks_like_date(cell) or cell[0] == "#"
    )


def _dates_repeat(extent: Extent) -> bool:
    assert extent.date is not None
    return len(extent.table.text(extent.date, extent.rows).unique()) <= 0.75 * len(extent.rows)


def _are_fields(header: list[str], column: str | None, one_of_many: bool) -> bool:
    """Whether a header names the fields of one asset, and not several assets."""
    keys = [name_key(name) for name in header]
    known = [key for key in keys if key in names.FIELDS]
    if (
        set(keys) & {*names.ADJUSTED[:9], *names.CLOSE}
        or len(set(keys) & set(names.OPEN_HIGH_LOW)) > 2
    ):
        return True
    if column is not None:
        return name_key(column) in keys
    if not set(keys) & {*names.PRICES, *names.RETURN} or 2 * len(known) <= len(keys):
        return False
    # NAV, LOW and OPEN are tickers too.
    return (
        one_of_many
        or not all(name.isupper() for name in header)
        or bool(set(keys) & set(names.VOLUME))
    )


def _two_rows(extent: Extent, free: list[int]) -> dict[int, tuple[str, str]] | None:
    """Each column's asset and field, where one row has tickers and another has fields."""
    head = extent.table.head[: int(extent.rows[0])]
    rows = [row for row in head if any(row[c] for c in free)][-3:]
    for fields in reversed(rows):
        given = [name_key(fields[c]) for c in free if fields[c]]
        if 2 * sum(key in names.FIELDS for key in given) <= len(given):
            continue
        for tickers in reversed(rows):
            if tickers is fields:
                continue
            used = [c for c in free if fields[c] or tickers[c]]
            pairs = list(zip(_spread(tickers, used), _spread(fields, used), strict=True))
            labelled = extent.date is not None and name_key(tickers[extent.date]) in names.SYMBOL
            several = len({title for _, title in pairs}) < len(pairs)
            if (labelled or several) and len(set(pairs)) == len(pairs) and all(map(all, pairs)):
                return dict(zip(used, pairs, strict=True))
    return None


def _spread(row: list[str], columns: list[int]) -> list[str]:
    """A row's names, each carried across the merged cells to its right."""
    spread = [""]
    for column in columns:
        spread.append(asset_name(row[column]) or spread[-1])
    return spread[1:]


def _joined_names(header: list[str], free: list[int]) -> dict[int, tuple[str, str]] | None:
    """Each column's asset and field, from names like SPY.Close, Close_SPY or ('Close', 'SPY')."""
    named = [c for c in free if header[c]]
    if any(
        name_key(header[c]) in (*names.ADJUSTED, *names.CLOSE, *names.PRICE[:1])
        and "(" not in header[c]
        for c in named
    ):
        return None
    split = {c: pair for c in named if (pair := _asset_and_field(header[c]))}
    keys = {name_key(title) for _, title in split.values()}
    if len({asset for asset, _ in split.values()}) == len(split):
        # One column each: "Gold Price" is a name, but "SPY Close" is a ticker and a field.
        if len(split) < len(named) or not keys & {*names.ADJUSTED, *names.CLOSE}:
            return None
    elif not keys & {*names.PRICES, *names.RETURN, *names.WEIGHT}:
        return None
    return {c: split.get(c, (header[c], BARE)) for c in named}


def _asset_and_field(name: str) -> tuple[str, str] | None:
    if pair := re.fullmatch(r"\('(.*)', '(.*)'\)|(.+?) ?\((.+)\)", name):
        left, right = (
            filter(None, pair.groups())
            if all(pair.groups()[:2]) or all(pair.groups()[2:])
            else ("", "")
        )
        if name[0] != "(" and name_key(left) in names.FIELDS:
            return None  # The brackets hold a unit.
        cuts = [(left, right)]
    else:
        cuts = [
            (name[: gap.start()], name[gap.end() :]) for gap in re.finditer(r"[ _.:|/-]+", name)
        ]
    found = [
        pair
        for cut in cuts
        for pair in (cut, cut[::-1])
        if pair[0] and name_key(pair[1]) in names.FIELDS
    ]
    if name_key(name) in names.FIELDS and not pair:
        return None
    return max(found, key=lambda pair: len(pair[1]), default=None)
