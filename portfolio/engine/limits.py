"""A mandate's limits, enforced on the row of each trade.

The learner's weights are projected onto the limits and the benchmark's target is checked against
them, so that any mix of the two is within them too. The guard sees only the projected weights,
which leaves the promise as it was.
"""

from typing import NamedTuple

import numpy as np

from portfolio.arrays import Flags, Floats, Ints
from portfolio.compiled import in_place_kernel, inner
from portfolio.engine.accounts import run_accounts
from portfolio.engine.aims import aim_at_holdings, aim_at_target, count, must_sell, receive
from portfolio.engine.books import (
    BENCHMARK,
    LEARNER,
    SAFE,
    SHARE,
    Block,
    Books,
    Rules,
    Scratch,
    Trace,
)
from portfolio.engine.guard import NEGLIGIBLE
from portfolio.engine.listings import some
from portfolio.engine.settings import Settings
from portfolio.errors import SettingError
from portfolio.market.panel import CASH, Panel
from portfolio.market.rows import Rows
from portfolio.online.simplex import dot, total
from portfolio.policies.mandate import describe, region_of
from portfolio.policies.projection import TOLERANCE, Region, project

_HOLDS, _OBEYS, _MOVED, _BENCHMARK_BREAKS, _IMPOSSIBLE = range(5)
"""What the limits make of a row."""
_MARGINS = 11


class _Work(NamedTuple):
    """The limits, and room to apply them. Bounds run over the assets, then the groups."""

    lower: Floats
    upper: Floats
    region: Region
    """Its bounds are those in force on one row."""
    cash_on_request: bool
    """The last asset is CASH that is there only in case a function asks for it."""
    aims: Floats
    """The benchmark's weights, the learner's, and a spare row."""
    sums: Floats
    """Rows of a number for each bound."""
    first_broken: Ints
    """For the benchmark and the safe account, the first row past each bound; -1 if none."""


class Mandate:
    """Limits fitted to a panel's assets. It runs the accounts in place of `run_accounts`."""

    def __init__(self, settings: Settings, panel: Panel) -> None:
        limits = settings.limits or {}
        named = {*settings.benchmark.named_assets(), *settings.learner.named_assets(), *limits}
        self._limits, self._assets = limits, panel.assets
        region, self._owners = region_of(limits, panel.assets)
        self._told: set[tuple[int, str]] = set()
        self._work = _Work(
            region.lower.copy(),
            region.upper.copy(),
            region,
            panel.added_cash is not None and CASH not in named,
            np.zeros((3, len(panel.assets))),
            np.zeros((2, len(self._owners))),
            np.full((2, len(self._owners)), -1),
        )
        everything = np.ones(len(panel.assets), bool)
        if not self._can_meet(set(limits), everything):
            raise self._conflict(everything, "")

    def check_benchmark(self, target: Floats, rows: Rows, row: int) -> None:
        """Refuse a target that breaks a limit, once it is spread over the listed assets."""
        work, listed = self._work, rows.listed[row]
        if (bound := _broken_bound(work, target, listed)) >= 0:
            weight = work.sums[0, bound]
            subject = self._assets[bound] if bound < len(listed) else self._owners[bound]
            absent = [self._assets[i] for i in np.flatnonzero(target * ~listed)]
            raise SettingError(
                f"the benchmark breaks the limit {describe(self._limits, self._owners[bound])}: "
                f"its target on {rows.when(row)} puts {100 * weight:.8g}% in {subject}"
                + (f", with {some(absent, len(absent))} not listed" if absent else "")
            )

    def run_accounts(
        self,
        rows: Rows,
        rules: Rules,
        books: Books,
        block: Block,
        scratch: Scratch,
        trace: Trace,
        at: int,
    ) -> None:
        """Advance the books over a block, and add a notice for each limit first passed on it."""
        work = self._work
        work.first_broken.fill(-1)
        preview = Books._make(array.copy() for array in books)
        row, verdict = _run_within(work, preview, rules, books, block, scratch, trace, at)
        if row >= 0:
            if verdict == _BENCHMARK_BREAKS:
                self.check_benchmark(preview.targets[BENCHMARK], rows, row)
            raise self._conflict(rows.listed[row], f" with the assets listed on {rows.when(row)}")
        passed = np.argwhere(work.first_broken >= 0).tolist()
        for seat, bound in sorted(passed, key=lambda place: work.first_broken[*place]):
            if (seat, name := self._owners[bound]) not in self._told:
                self._told.add((seat, name))
                limit, when = (
                    describe(self._limits, name),
                    rows.when(work.first_broken[seat, bound]),
                )
                rows.notices.append(
                    f"A trade left the safe account past the limit {limit}, first on {when}, "
                    "because the benchmark was past it or an asset was halted."
                    if seat
                    else f"The benchmark drifted past the limit {limit}, first on {when}."
                )

    def _can_meet(self, names: set[str], listed: Flags) -> bool:
        work = self._work
        lifted = np.array([bool(name) and name not in names for name in self._owners])
        lower, upper = np.where(lifted, 0, work.lower), np.where(lifted, 1, work.upper)
        _set_bounds(work._replace(lower=lower, upper=upper), listed)
        return project(work.region, listed / len(listed), work.aims[2])

    def _conflict(self, listed: Flags, occasion: str) -> SettingError:
        """Name limits that cannot be met together, though they could without any one of them."""
        listed = listed.copy()
        needed = set(self._limits)
        if self._work.cash_on_request and self._can_meet(needed, listed):
            listed[-1] = False
        for name in self._limits:
            if not self._can_meet(needed - {name}, listed):
                needed.remove(name)
        named = [describe(self._limits, name) for name in self._limits if name in needed]
        return SettingError(
            f"no weights that sum to 100% can meet these limits{occasion}: "
            f"{some(named, len(named))}"
        )


@in_place_kernel
def _run_within(
    work: _Work,
    preview: Books,
    rules: Rules,
    books: Books,
    block: Block,
    scratch: Scratch,
    trace: Trace,
    at: int,
) -> tuple[int, int]:
    """Run the accounts a row at a time; return the row on which the limits fail, or -1, and why."""
    for t in range(len(block.relatives)):
        verdict = _look_ahead(work, preview, rules, books, block, t)
        if verdict >= _BENCHMARK_BREAKS:
            return t, verdict
        row = slice(t, t + 1)
        one_row = Block(
            block.relatives[row],
            block.listed[row],
            block.tradable[row],
            block.benchmark[row],
            work.aims[2:] if verdict == _MOVED else block.learner[row],
            block.can_trade[row],
            block.new_year[row],
        )
        run_accounts(rules, books, one_row, scratch, trace, at + t)
        if verdict == _MOVED:
            # A trade that is repeated after a halt starts again from the learner's own proposal.
            for i in range(books.targets.shape[1]):
                books.targets[LEARNER, i] = preview.targets[LEARNER, i]
                books.waiting[LEARNER, i] = preview.waiting[LEARNER, i]
        for seat in range(1 + (verdict != _HOLDS)):
            holdings = books.holdings[SAFE if seat else BENCHMARK]
            _measure(work.region.groups, holdings, block.listed[t], work.sums[0])
            for bound in range(len(work.lower)):
                if work.first_broken[seat, bound] < 0 and _is_past(work, bound, block.listed[t]):
                    work.first_broken[seat, bound] = t
    return -1, _OBEYS


@inner
def _look_ahead(
    work: _Work, preview: Books, rules: Rules, books: Books, block: Block, t: int
) -> int:
    """Find what a row will trade to. Where the learner must move, its weights go in aims[2]."""
    listed, tradable, aims = block.listed[t], block.tradable[t], work.aims
    if not (block.can_trade[t] and count(tradable)):
        return _HOLDS
    holdings, halted, trades = preview.holdings, aims[2], False
    for account in range(len(holdings)):
        for i in range(len(listed)):
            holdings[account, i] = books.holdings[account, i] * block.relatives[t, i]
        trades |= must_sell(holdings[account], listed)
    for account in range(SAFE):
        preview.pending[account] = books.pending[account]
        for i in range(len(listed)):
            preview.targets[account, i] = books.targets[account, i]
            preview.waiting[account, i] = books.waiting[account, i]
            halted[i] = holdings[account, i] * (listed[i] != tradable[i])
        receive(preview, account, (block.learner if account else block.benchmark)[t])
        if aim_at_target(preview, account, listed, tradable, halted, aims[account]):
            trades = True
            if account == BENCHMARK and _broken_bound(work, preview.targets[account], listed) >= 0:
                return _BENCHMARK_BREAKS
        else:
            aim_at_holdings(holdings[account], tradable, aims[account])
    if not trades:
        return _HOLDS

    halt = count(listed) != count(tradable)
    # In a halt, take the widest margin that can be met. The last attempt ignores any halt: it
    # asks whether the limits can be met at all.
    for attempt in range(0 if halt else _MARGINS, _MARGINS + 1):
        if attempt < _MARGINS:
            margin = 1 - attempt / (_MARGINS - 1)
            _allow_for_halt(work, holdings, rules, books, listed, tradable, margin)
        else:
            _set_bounds(work, listed)
        if work.cash_on_request and aims[BENCHMARK, -1] + aims[LEARNER, -1] == 0:
            work.region.upper[len(listed) - 1] = 0.0
        if project(work.region, aims[LEARNER], aims[2]):
            moved = False
            for i in range(len(listed)):
                if (
                    halt and attempt == _MARGINS
                ):  # only the halt is in the way, so add nothing to it
                    aims[2, i] = aims[BENCHMARK, i]
                moved |= abs(aims[2, i] - aims[LEARNER, i]) > 1e-13
            return _MOVED if moved else _OBEYS
    return _IMPOSSIBLE


@inner
def _set_bounds(work: _Work, listed: Flags) -> None:
    """The limits on the listed assets. A minimum lapses while it has none of them to hold."""
    region = work.region
    for bound in range(len(work.lower)):
        members = _members(region.groups, bound, listed)
        region.lower[bound] = work.lower[bound] if members else 0.0
        region.upper[bound] = work.upper[bound] if members else 0.0


@inner
def _allow_for_halt(
    work: _Work,
    holdings: Floats,
    rules: Rules,
    books: Books,
    listed: Flags,
    tradable: Flags,
    margin: float,
) -> None:
    """Restate the bounds for the tradable part, so that they hold for the whole safe account.

    A margin of 1 covers the trade's cost, and makes up for a benchmark whose tradable part is past
    the restated bounds, even if the learner's share should halve.
    """
    region, stuck, benchmark = work.region, work.sums[0], work.sums[1]
    halted, markets = work.aims[2], count(tradable)
    _measure(region.groups, work.aims[BENCHMARK], listed, benchmark)
    for bound in range(len(work.lower)):
        region.lower[bound] = 0.0
        region.upper[bound] = min(_members(region.groups, bound, tradable), 1)
    region.lower[len(listed)] = 1.0
    for safe in range(SAFE, len(holdings)):
        for i in range(len(listed)):
            halted[i] = holdings[safe, i] * (listed[i] != tradable[i])
        aside = total(halted)
        free = total(holdings[safe]) - aside
        _measure(region.groups, halted, listed, stuck)
        leverage = margin * (2 / max(books.standing[safe - SAFE, SHARE], 1e-3) - 1)
        for bound in range(len(work.lower)):
            if free <= NEGLIGIBLE or _members(region.groups, bound, tradable) in (0, markets):
                continue  # no trade can change this weight
            for paid in (0.0, 2 * rules.largest_cost * (margin > 0)):
                left, fixed = free * (1 - paid), stuck[bound] * aside if aside else 0.0
                least = (work.lower[bound] * (left + aside) - fixed) / left
                most = (work.upper[bound] * (left + aside) - fixed) / left
                least += leverage * max(least - benchmark[bound], 0.0)
                most -= leverage * max(benchmark[bound] - most, 0.0)
                region.lower[bound] = max(region.lower[bound], min(least, 1.0))
                region.upper[bound] = min(region.upper[bound], max(most, 0.0))


@inner
def _broken_bound(work: _Work, amounts: Floats, listed: Flags) -> int:
    """The first bound that these amounts break, or -1. Their weights are left in sums[0]."""
    _measure(work.region.groups, amounts, listed, work.sums[0])
    for bound in range(len(work.lower)):
        if _is_past(work, bound, listed):
            return bound
    return -1


@inner
def _is_past(work: _Work, bound: int, listed: Flags) -> bool:
    weight: float = work.sums[0, bound]
    if weight < work.lower[bound] - TOLERANCE:
        return _members(work.region.groups, bound, listed) > 0
    return bool(weight > work.upper[bound] + TOLERANCE)


@inner
def _measure(groups: Floats, amounts: Floats, listed: Flags, weights: Floats) -> None:
    """The weight of each asset, then of each group, among the listed assets."""
    of_assets = weights[: len(listed)]
    for i in range(len(listed)):
        of_assets[i] = amounts[i] * listed[i]
    scale = 1 / total(of_assets)
    for i in range(len(listed)):
        of_assets[i] *= scale
    for g in range(len(groups)):
        weights[len(listed) + g] = dot(groups[g], of_assets)


@inner
def _members(groups: Floats, bound: int, available: Flags) -> int:
    """How many of the available assets a bound covers."""
    if bound < len(available):
        return int(available[bound])
    group, members = groups[bound - len(available)], 0
    for i in range(len(available)):
        members += available[i] & (group[i] > 0)
    return members
