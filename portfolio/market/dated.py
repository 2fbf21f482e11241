"""The one reader of dated tables: wide, long or one asset a file; prices, returns or weights."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from portfolio.arrays import Floats, Ints
from portfolio.errors import DataError, SettingError, require_choice, suggestion
from portfolio.market import names
from portfolio.market.dates import DAY, ORDERS, Dates, Stamps, looks_like_date, read_dates
from portfolio.market.extent import Extent, NoTableError, find_extents
from portfolio.market.formats import SUFFIXES, read_tables
from portfolio.market.layout import BARE, Layout, read_layout
from portfolio.market.numbers import Numbers, currency_signs, read_numbers, require_readable
from portfolio.market.panel import date_text
from portfolio.market.table import asset_name, name_key, require_shape


@dataclass(frozen=True)
class Request:
    """What to take from a table, and how to settle what its cells leave open."""

    what: str
    """The word for the numbers, in messages."""
    fields: tuple[str, ...]
    """The names of the fields that would do, the best first."""
    percent: float | None
    """What 1% is worth; None where percentages make no sense."""
    column: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.date_order is not None:
            require_choice("date_order", self.date_order, ORDERS)
        if self.decimal is not None:
            require_choice("decimal", self.decimal, ("point", "comma"))


@dataclass
class Block:
    """One table's numbers, oldest first, with a column for each asset."""

    source: str
    frame: pd.DataFrame
    fields: list[str]
    """The headers that the numbers stood under; none where those are the assets' names."""
    crsp: bool = False
    splits: list[tuple[str, pd.Timestamp, float]] = field(default_factory=list)
    """Asset, date and new shares for each old one."""
    currencies: set[str] = field(default_factory=set)
    offsets: Floats | None = None
    """For intraday rows that all give it, each one's hours ahead of UTC."""
    notices: list[str] = field(default_factory=list)


def read_blocks(
    path: str | os.PathLike[str], request: Request, one_of_many: bool = False
) -> list[Block]:
    """Read a file. It gives several blocks if it has a sheet, or a date column, for each asset."""
    tables = read_tables(path, request.sheet)
    sheets: list[list[Extent]] = []
    errors = []
    for table in tables:
        try:
            sheets.append(find_extents(table))
        except DataError as error:
            errors.append(error)
    dated = [extents for extents in sheets if extents[0].date is not None]
    if not dated and (not sheets or not all(isinstance(e, NoTableError) for e in errors)):
        raise errors[0]
    sheets = dated or sheets
    name = Path(path).name
    while name.lower().endswith(SUFFIXES):
        name = name.rpartition(".")[0]

    blocks = []
    for extents in sheets:
        for extent in extents:
            table = extent.table
            if not len(extent.rows):
                continue
            layout = read_layout(
                extent, request.column, one_of_many or len(extents) * len(sheets) > 1
            )
            if len(sheets) > 1 and (list(layout.columns) != [""] or layout.symbol is not None):
                raise DataError(
                    f"{path} has tables on several sheets: {', '.join(e[0].table.sheet for e in sheets)}. "
                    "Choose one with --sheet"
                )
            asset = table.sheet if len(sheets) > 1 else names.ticker_in(name)
            if len(extents) > 1:
                above = [cell for row in table.head[: extent.header] for cell in row if cell]
                asset = above[-1] if above else asset
            blocks.append(_block(extent, layout, request, asset_name(asset)))
    if not blocks:
        raise DataError(f"{path} has no rows of {request.what}")
    if len(sheets) < len(tables):
        blocks[0].notices.append(
            f"Read sheet {', '.join(e[0].table.sheet for e in sheets)} of {path}; --sheet picks another."
        )
    return blocks


def _block(extent: Extent, layout: Layout, request: Request, only_asset: str) -> Block:
    table, rows = extent.table, extent.rows
    notices = [extent.notice] if extent.notice else []
    crsp = layout.identity is not None and name_key(layout.titles[layout.identity]) == "permno"
    chosen = {
        asset: _choose(extent, layout, found, request, crsp)
        for asset, found in layout.columns.items()
    }
    _check_alignment(extent, layout, max(chosen.values(), default=0))
    chosen, numbers = _numbers(extent, layout, chosen, request, crsp, notices)
    values = numbers.values
    fields = [layout.titles[c] for asset, c in chosen.items() if BARE not in layout.columns[asset]]
    assets = [asset or only_asset for asset in chosen]
    if crsp:
        values = _crsp_values(extent, layout, values, name_key(fields[0]), request)
    block = Block(table.source, pd.DataFrame(), list(dict.fromkeys(fields)), crsp, notices=notices)
    block.currencies = currency_signs(table, list(chosen.values())[:200], rows[[0, -1]])
    if extent.date is None:
        block.frame = pd.DataFrame(values, columns=assets, copy=False)
        return block

    dates = _dates(extent, layout, request)
    codes = None
    if layout.symbol is not None:
        codes, assets = _symbols(extent, layout)
    stamps, offsets = _local_stamps(dates, values, codes, notices)
    index, place = np.unique(stamps, return_inverse=True)
    if codes is None:
        if len(index) < len(stamps):
            raise _duplicate(extent, stamps, place, "")
        if (np.diff(place) != 1).any():
            values = values[np.argsort(place)]
    else:
        values = _pivot(extent, stamps, place, codes, assets, values[:, 0])
    block.frame = pd.DataFrame(values, pd.DatetimeIndex(index, name="Date"), assets, copy=False)
    if offsets is not None:
        block.offsets = np.empty(len(index))
        block.offsets[place] = offsets

    for column, asset in enumerate(chosen):
        found = layout.columns[asset]
        if len(found) == 1:
            continue
        owners = np.full(len(rows), column) if codes is None else codes
        ratios = _split_ratios(extent, found, owners, place, numbers.decimal)
        for row in np.flatnonzero((ratios > 0) & (np.abs(ratios - 1) > 1e-6)):
            block.splits.append(
                (assets[owners[row]], pd.Timestamp(stamps[row]), float(ratios[row]))
            )
        if (currency := _find(names.CURRENCY, found)) is not None:
            block.currencies |= set(table.text(currency, rows).unique().to_pylist()) - {""}
    return block


def _find(wanted: Sequence[str], found: dict[str, int]) -> int | None:
    return next((found[name] for name in wanted if name in found), None)


def _choose(
    extent: Extent, layout: Layout, found: dict[str, int], request: Request, crsp: bool
) -> int:
    """The column that holds an asset's numbers."""
    if request.column is None and BARE in found:
        return found[BARE]
    titles = [layout.titles[column] for column in found.values()]
    if request.column is not None:
        if (column := found.get(name_key(request.column))) is not None:
            return column
        raise SettingError(
            f"{extent.table.source} has no column {request.column!r}"
            + ("; its columns are assets." if BARE in found else f", only {', '.join(titles)}.")
            + suggestion(request.column, titles)
        )
    # CRSP's prices are raw, and its returns are its adjusted series.
    wanted = (
        (*names.TOTAL_RETURN, *request.fields)
        if crsp and request.fields[0] in names.ADJUSTED
        else request.fields
    )
    if (column := _find(wanted, found)) is not None:
        return column
    if len(found) == 1 and (set(found) <= {"value", "px"} or not set(found) & names.FIELDS):
        return next(iter(found.values()))
    hint = "Name it with --column"
    if _find(names.RETURN, found) is not None:
        hint = "If it holds returns, give --input returns, percent or relatives"
    elif _find(names.PRICES, found) is not None:
        hint = "It seems to hold prices"
    raise DataError(
        f"{extent.table.source} has no column of {request.what} among {', '.join(titles)}. {hint}"
    )


def _check_alignment(extent: Extent, layout: Layout, last_read: int) -> None:
    """A field too many or too few puts numbers under the wrong names."""
    table, rows = extent.table, extent.rows
    if table.lengths is None:
        return
    named = int(table.lengths[extent.header : rows[0]].max())
    lengths = table.lengths[rows]
    for column in range(named, int(lengths.max())):
        if (filled := np.asarray(pc.not_equal(table.text(column, rows), ""))).any():
            raise table.error(
                rows[filled.argmax()],
                f"this row has more fields than the {named} in the header. A number that contains "
                f"{table.separator!r} needs quotes",
            )
    # Some programs leave out empty fields at the end, but then on whole runs of rows.
    short = np.pad((lengths <= last_read) & (lengths > 1), 1)
    alone = short[1:-1] & ~short[:-2] & ~short[2:]
    if alone.any() and len(rows) > 2 and not (short.sum() > alone.sum()):
        row = int(alone.argmax())
        raise table.error(
            rows[row],
            f"this row has {lengths[row]} fields and the header has {named}. Complete it, with an "
            "empty field for each missing number",
        )


def _numbers(
    extent: Extent,
    layout: Layout,
    chosen: dict[str, int],
    request: Request,
    crsp: bool,
    notices: list[str],
) -> tuple[dict[str, int], Numbers]:
    """Read the chosen columns, and leave out those that are not assets."""
    table, rows = extent.table, extent.rows
    columns = [*chosen.values(), *layout.unnamed]
    numbers = read_numbers(table, columns, rows, request.decimal)
    values = numbers.values
    empty = np.isnan(np.fmax.reduce(values, axis=0))
    wordy = numbers.unreadable.any(axis=0)
    kept, left_out = [], []
    for place, column in enumerate(columns):
        title = layout.titles[column]
        key = name_key(title)
        unnamed = place >= len(chosen)
        wide = unnamed or BARE in layout.columns.get(title, ())
        if wide and (unnamed or key in names.COUNTER) and _counts_rows(values[:, place]):
            continue
        if empty[place] and wordy[place] and wide:
            text = table.text(column, rows[numbers.unreadable[:, place]][:20]).to_pylist()
            if (
                extent.date is None
                and (column == 0 or key in names.DATE)
                and re.search(r"\d", text[0])
            ):
                raise table.error(
                    rows[0], f"{text[0][:60]!r} is not a date. Write it as YYYY-MM-DD"
                )
            if all(map(looks_like_date, text)):
                if extent.date is not None and any(
                    extent.date < column < other for other in chosen.values()
                ):
                    raise table.error(
                        extent.header,
                        f"{title or f'column {column + 1}'} is a second column of dates. Call both Date, or remove one",
                    )
            elif (
                not unnamed
                and key not in names.NOT_ASSETS
                and any(re.match(r"\W*\d", cell) for cell in text)
            ):
                kept.append(place)  # Numbers in an unknown spelling, which are refused below.
                continue
        if unnamed:
            if not empty[place] and BARE in next(iter(layout.columns.values()), [BARE]):
                raise table.error(
                    extent.header, f"column {column + 1} holds numbers but has no name"
                )
        elif wide and (
            empty[place]
            or key in (*names.NOT_ASSETS, *names.VOLUME)
            or (key in names.TOTAL and _is_total(values, place))
        ):
            left_out.append(title)
        else:
            kept.append(place)
    if not kept:
        raise DataError(f"{table.source} has no column of {request.what}")
    if left_out:
        notices.append(
            f"Left out of {table.source}, as holding no {request.what}: {listed(left_out)}."
        )
    if len(kept) < len(columns):
        numbers = Numbers(
            values[:, kept], numbers.unreadable[:, kept], numbers.percent[:, kept], numbers.decimal
        )
        assets = list(chosen)
        chosen = {assets[place]: columns[place] for place in kept}
        columns = list(chosen.values())
    titles = [layout.titles[column] for column in columns]
    if crsp:  # A letter gives the reason for a missing return.
        numbers.unreadable[
            np.asarray(pc.match_substring_regex(table.text(columns[0], rows), "^[A-Z]$"))
        ] = False
    require_readable(table, numbers, columns, rows, titles)
    if numbers.percent.any():
        if request.percent is None:
            row, place = np.argwhere(numbers.percent)[0]
            raise table.error(
                rows[row],
                f"{titles[place]} is a percentage. If the file holds returns, give --input percent",
            )
        numbers.values[numbers.percent] /= 1 / request.percent
    return chosen, numbers


def _counts_rows(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((values % 1 == 0).all() and ((steps == 1).all() or (steps == -1).all()))


def _is_total(values: Floats, place: int) -> bool:
    return bool(np.allclose(np.nansum(values, axis=1), 2 * values[:, place], rtol=1e-3))


def _crsp_values(
    extent: Extent, layout: Layout, values: Floats, key: str, request: Request
) -> Floats:
    if key in names.PRICES:  # A minus sign marks the middle of bid and ask, and 0 a missing price.
        return np.where(values == 0, np.nan, np.abs(values))
    values = np.where(values < -1, np.nan, values)  # -66, -77, -88 and -99 mean no return.
    if (column := _find(names.DELISTING_RETURN, layout.columns[""])) is not None:
        last = read_numbers(extent.table, [column], extent.rows, request.decimal).values
        values = np.where(last >= -1, (1 + np.nan_to_num(values)) * (1 + last) - 1, values)
    return values


def _dates(extent: Extent, layout: Layout, request: Request) -> Dates:
    table, rows = extent.table, extent.rows
    assert extent.date is not None
    text = table.text(extent.date, rows)
    if layout.calendar:
        text = pc.binary_join_element_wise(
            text, *(table.text(c, rows) for c in layout.calendar), "-"
        )
    if layout.clock is not None:
        clock = pc.replace_substring_regex(
            table.text(layout.clock, rows), r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3"
        )
        text = pc.utf8_rtrim_whitespace(pc.binary_join_element_wise(text, clock, " "))
    return read_dates(
        text, lambda place, problem: table.error(rows[place], problem), request.date_order
    )


def _symbols(extent: Extent, layout: Layout) -> tuple[Ints, list[str]]:
    """For each row of a long table its asset's number, and the assets."""
    table, rows = extent.table, extent.rows
    assert layout.symbol is not None
    symbols = table.text(layout.symbol, rows)
    coded = (
        symbols if layout.identity is None else table.text(layout.identity, rows)
    ).dictionary_encode()
    codes, found = (
        coded.indices.to_numpy(),
        [asset_name(name) for name in coded.dictionary.to_pylist()],
    )
    if "" in found:
        raise table.error(
            rows[(codes == found.index("")).argmax()],
            f"this row has no {layout.titles[layout.symbol]}",
        )
    if layout.identity is not None:
        # Tickers change and are reused, so an asset is its number, and bears its last ticker.
        has_ticker = np.flatnonzero(pc.not_equal(symbols, ""))
        last = np.full(len(found), -1)
        np.maximum.at(last, codes[has_ticker], has_ticker)
        tickers = pd.Index(
            [
                symbols[row].as_py() if row >= 0 else name
                for row, name in zip(last, found, strict=True)
            ]
        )
        shared = tickers.duplicated(keep=False)
        return codes, [
            f"{t}.{name}" if twice else t
            for t, name, twice in zip(tickers, found, shared, strict=True)
        ]
    merged, distinct = pd.factorize(np.array([name.casefold() for name in found], dtype=object))
    spelling = dict(zip(merged[::-1].tolist(), found[::-1], strict=True))
    return merged[codes], [spelling[code] for code in range(len(distinct))]


def _local_stamps(
    dates: Dates, values: Floats, codes: Ints | None, notices: list[str]
) -> tuple[Stamps, Floats | None]:
    """Dates; or times with their offsets from UTC, if some asset has several rows in a day."""
    if dates.notice:
        notices.append(dates.notice)
    stamps = dates.stamps
    days = stamps.astype("datetime64[D]")
    time = stamps - days
    if not time.any():
        return stamps, None
    # Midnight east of Greenwich, once converted to UTC, falls on the evening before.
    evening = (
        (dates.offsets == 0)
        & (time >= np.timedelta64(13, "h"))
        & (time % np.timedelta64(30, "m") == 0 * DAY)
    )
    evening &= ~np.isnan(values).all(axis=1)
    moved = np.zeros(len(days), dtype=bool)
    for clock in np.unique(time[evening])[:24]:
        those = evening & (time == clock)
        if np.is_busday(days[those] + 1).all() and (
            not np.is_busday(days[those]).all()
            or (moved.any() and clock >= np.timedelta64(22, "h"))
        ):
            moved |= those
    local = days + moved.astype("timedelta64[D]")

    if codes is not None:
        rows = pd.DataFrame({"day": local, "asset": codes, "stamp": stamps}).drop_duplicates()
        intraday = bool(rows.duplicated(["day", "asset"]).any())
    else:
        intraday = len(np.unique(local)) < len(np.unique(stamps))
    if not intraday:
        if moved.any():
            notices.append(
                "Midnights that were written in UTC, on the evening before, were moved to their local dates."
            )
        return local.astype(stamps.dtype), None
    if np.isnan(dates.offsets).any():
        return stamps, None
    universal = stamps - (dates.offsets * 60).astype("timedelta64[m]")
    order = np.argsort(universal, kind="stable")
    if (
        np.sign(np.diff(universal[order]).astype(int))
        != np.sign(np.diff(stamps[order]).astype(int))
    ).any():
        notices.append("Times are in UTC, because local times would repeat or fall out of order.")
        return universal, np.zeros(len(stamps))
    return stamps, dates.offsets


def _pivot(
    extent: Extent, stamps: Stamps, place: Ints, codes: Ints, assets: list[str], values: Floats
) -> Floats:
    require_shape(int(place.max()) + 1, len(assets), extent.table.source)
    wide = np.full((len(assets), place.max() + 1), np.nan).T
    given = np.flatnonzero(~np.isnan(values))
    wide[place[given], codes[given]] = values[given]
    # A repeated row does no harm, unless it disagrees.
    overwritten = given[wide[place[given], codes[given]] != values[given]]
    if len(overwritten):
        row = overwritten[0]
        same = np.where((place == place[row]) & (codes == codes[row]), -1, np.arange(len(place)))
        raise _duplicate(extent, stamps, same, f" for {assets[codes[row]]}")
    return wide


def _duplicate(extent: Extent, stamps: Stamps, keys: Ints, whose: str) -> DataError:
    second = int(pd.Index(keys).duplicated().argmax())
    first = extent.rows[(keys == keys[second]).argmax()]
    when = date_text(pd.Timestamp(stamps[second]))
    return extent.table.error(
        extent.rows[second], f"duplicate date {when}{whose}, which line {first + 1} also has"
    )


def _split_ratios(
    extent: Extent, found: dict[str, int], owners: Ints, place: Ints, mark: str
) -> Floats:
    """For each row, the new shares for each old one; NaN, 0 or 1 where there was no split."""
    table, rows = extent.table, extent.rows
    decimal = "point" if mark == "." else "comma"
    ratios = np.full(len(rows), np.nan)
    if (column := _find(names.SPLIT, found)) is not None:
        numbers = read_numbers(table, [column], rows, decimal)
        ratios = numbers.values[:, 0]
        written = np.flatnonzero(numbers.unreadable)
        for row, cell in zip(written, table.text(column, rows[written]).to_pylist(), strict=True):
            if ratio := re.fullmatch(r"([1-9]\d*)\s*(?::|/|-?for-?)\s*([1-9]\d*)", cell):
                ratios[row] = int(ratio[1]) / int(ratio[2])
    elif (column := _find(names.CUMULATIVE_SPLIT, found)) is not None:
        order = np.lexsort((place, owners))
        factors = read_numbers(table, [column], rows, decimal).values[order, 0]
        factors[factors <= 0] = np.nan
        ratios[order[1:]] = np.where(
            np.diff(owners[order]) == 0, factors[:-1] / factors[1:], np.nan
        )
    return ratios


def listed(items: Sequence[str]) -> str:
    """A few names for a message, and a count of the rest."""
    return ", ".join(items[:8]) + (f" and {len(items) - 8:,} more" if len(items) > 8 else "")
