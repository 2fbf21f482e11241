"""The compiled loop that carries the accounts from row to row.

Several safe accounts, each with its own floor and combiner, can follow one benchmark and one
learner in the same pass; a backtest has one, and a sweep many.
"""

import math

import numpy as np

from portfolio.arrays import Flags, Floats
from portfolio.compiled import in_place_kernel, inner
from portfolio.engine.aims import (
    aim_at_holdings,
    aim_at_target,
    blend,
    count,
    distance,
    must_sell,
    receive,
)
from portfolio.engine.books import (
    BENCHMARK,
    BENCHMARK_SCALE,
    COMBINER_SHARE,
    FELL_BEHIND,
    GUARDED,
    LEARNER,
    LEARNER_SCALE,
    MET_HALT,
    SAFE,
    SHARE,
    TRADED,
    YEARLY,
    Block,
    Books,
    Rules,
    Scratch,
    Trace,
)
from portfolio.engine.costs import trade, value_after_costs
from portfolio.engine.guard import NEGLIGIBLE, guarded_share, surplus, worst_shortfall
from portfolio.engine.rounds import end_round, learner_lead
from portfolio.online.simplex import total


@in_place_kernel
def run_accounts(
    rules: Rules, books: Books, block: Block, scratch: Scratch, trace: Trace, first: int
) -> None:
    """Advance the books over a block, and fill in a blank trace from its row `first` on."""
    holdings = books.holdings
    for t in range(len(block.relatives)):
        row = first + t
        wealth = trace.wealth[row]
        for account in range(len(holdings)):
            wealth[account] = scratch.values[account] = _drift(
                holdings[account], block.relatives[t]
            )

        if books.round_start[0, 0] >= 0:
            behind = 1 - learner_lead(wealth, books.round_start[1])
            for k in range(len(rules.terms)):
                if behind > rules.terms[k]["max_drop"]:
                    trace.events[row, k] |= FELL_BEHIND
                if block.new_year[t] and rules.terms[k]["renew"] == YEARLY:
                    books.renewal_due[k] = True

        for account in range(SAFE):
            receive(books, account, (block.learner if account else block.benchmark)[t])
        listed, tradable = block.listed[t], block.tradable[t]
        markets = count(tradable)
        if block.can_trade[t] and markets:
            complete = markets == len(tradable)
            met_halt = not complete and _set_aside(holdings, listed, tradable, scratch)
            events = _aim(books, listed, tradable, complete, scratch)
            if events:
                _trade(rules, books, events, met_halt, scratch, trace, row)
            if met_halt:
                _take_back(holdings, scratch.halted)
        _record(rules, books, trace, row)


@inner
def _drift(holdings: Floats, relatives: Floats) -> float:
    value = 0.0
    for i in range(len(holdings)):
        holdings[i] *= relatives[i]
        value += holdings[i]
    return value


@inner
def _set_aside(holdings: Floats, listed: Flags, tradable: Flags, scratch: Scratch) -> bool:
    """Move halted holdings out of the accounts, and say whether there were any."""
    if count(listed) == count(tradable):
        return False
    aside = 0.0
    for account in range(len(holdings)):
        held, halted = holdings[account], scratch.halted[account]
        for i in range(len(listed)):
            halted[i] = held[i] * (listed[i] != tradable[i])
            held[i] -= halted[i]
        aside += total(halted)
        scratch.values[account] = total(held)
    return aside > 0


@inner
def _take_back(holdings: Floats, halted: Floats) -> None:
    for account in range(len(holdings)):
        for i in range(holdings.shape[1]):
            holdings[account, i] += halted[account, i]
            halted[account, i] = 0.0


@inner
def _aim(books: Books, listed: Flags, tradable: Flags, complete: bool, scratch: Scratch) -> int:
    """Set the weights of the benchmark and the learner; return the events, or 0 for no trade."""
    holdings, aims, trading = books.holdings, scratch.aims, scratch.trading
    events = 0
    for account in range(SAFE):
        own = aim_at_target(
            books, account, listed, tradable, scratch.halted[account], aims[account]
        )
        trading[account] = own != 0
        events |= own
    if not complete:
        for account in range(len(holdings)):
            if must_sell(holdings[account], listed):
                events |= TRADED
    if events:
        for account in range(SAFE):
            if not trading[account]:
                aim_at_holdings(holdings[account], tradable, aims[account])
                trading[account] = must_sell(holdings[account], listed)
        for account in range(SAFE):
            if scratch.values[account] <= NEGLIGIBLE:
                blend(aims[1 - account], aims[1 - account], 0.0, aims[account])
    return events


@inner
def _trade(
    rules: Rules,
    books: Books,
    events: int,
    met_halt: bool,
    scratch: Scratch,
    trace: Trace,
    row: int,
) -> None:
    """End the round, and trade the safe accounts and whichever of the other two is due."""
    holdings, aims, values = books.holdings, scratch.aims, scratch.values
    wealth, paid = trace.wealth[row], trace.paid[row]
    if books.round_start[0, 0] >= 0:
        delta = math.log(learner_lead(wealth, books.round_start[0]))
        for k in range(len(rules.terms)):
            trace.events[row, k] |= end_round(rules, books, k, delta, wealth, scratch.halted)
    if rules.max_tilt < 1:
        _limit_tilt(rules, books, scratch)

    for account in range(SAFE):
        if scratch.trading[account]:
            left = value_after_costs(holdings[account], values[account], aims[account], rules.costs)
            paid[account], values[account] = values[account] - left, left
        books.round_start[0, account] = wealth[account]
        books.round_start[1, account] = wealth[account] - paid[account]

    shortfall = worst_shortfall(aims[LEARNER], aims[BENCHMARK])
    for k in range(len(rules.terms)):
        safe, standing = SAFE + k, books.standing[k]
        standing[SHARE] = _share(rules, books, k, shortfall, values)
        blend(aims[BENCHMARK], aims[LEARNER], standing[SHARE], aims[SAFE])
        left = value_after_costs(holdings[safe], values[safe], aims[SAFE], rules.costs)
        paid[safe] = values[safe] - left
        trace.traded[row, safe] = trade(holdings[safe], left, aims[SAFE])
        trace.events[row, k] |= events
        if standing[SHARE] != standing[COMBINER_SHARE]:
            trace.events[row, k] |= GUARDED
        if met_halt and rules.terms[k]["max_drop"] < math.inf:
            trace.events[row, k] |= MET_HALT

    # Last, because the guard reads what these two held before the trade.
    for account in range(SAFE):
        if scratch.trading[account]:
            trace.traded[row, account] = trade(holdings[account], values[account], aims[account])


@inner
def _share(rules: Rules, books: Books, k: int, shortfall: float, values: Floats) -> float:
    terms, standing, holdings = rules.terms[k], books.standing[k], books.holdings
    share: float = standing[COMBINER_SHARE]
    if not terms["guard"]:
        return share
    floor = terms["floor"] * standing[BENCHMARK_SCALE]
    reserve = terms["reserve"] * standing[LEARNER_SCALE]
    net, gross = surplus(holdings[SAFE + k], holdings[BENCHMARK], holdings[LEARNER], floor, reserve)
    cost = rules.largest_cost
    owed_benchmark, owed_learner = floor * values[BENCHMARK], reserve * values[LEARNER]
    return guarded_share(
        share, net - cost * gross, owed_benchmark, owed_learner, shortfall, cost, terms["max_drop"]
    )


@inner
def _limit_tilt(rules: Rules, books: Books, scratch: Scratch) -> None:
    """Draw the learner towards the benchmark until no share it can be given tilts too far."""
    terms, standing, aims = rules.terms[0], books.standing[0], scratch.aims
    # The guard raises a share at most to the reserve's part of what is owed. No trade can cost
    # the benchmark more than 2c of its value.
    owed_learner = terms["reserve"] * standing[LEARNER_SCALE] * scratch.values[LEARNER]
    owed_benchmark = terms["floor"] * standing[BENCHMARK_SCALE] * scratch.values[BENCHMARK]
    owed = owed_learner + owed_benchmark * (1 - 2 * rules.largest_cost)
    share = max(standing[COMBINER_SHARE], owed_learner / max(owed, NEGLIGIBLE) * terms["guard"])
    tilt = share * distance(aims[LEARNER], 1.0, aims[BENCHMARK], 1.0)
    if tilt > rules.max_tilt:
        blend(aims[BENCHMARK], aims[LEARNER], rules.max_tilt / tilt, aims[LEARNER])
        scratch.trading[LEARNER] = True


@inner
def _record(rules: Rules, books: Books, trace: Trace, row: int) -> None:
    holdings = books.holdings
    for k in range(len(rules.terms)):
        for field in range(books.standing.shape[1]):
            trace.standing[row, k, field] = books.standing[k, field]
    if len(rules.recorded):
        scales = _to_weights(trace, row, SAFE), _to_weights(trace, row, BENCHMARK)
        trace.tilt[row] = distance(holdings[SAFE], scales[0], holdings[BENCHMARK], scales[1])
    for k in range(len(rules.recorded)):
        account = rules.recorded[k]
        held, weights = holdings[account], trace.weights[k, row]
        scale = _to_weights(trace, row, account)
        for i in range(len(held)):
            weights[i] = held[np.uint64(rules.label_order[i])] * scale


@inner
def _to_weights(trace: Trace, row: int, account: int) -> float:
    """What turns an account's holdings after a row's trade into weights; 0 if it is worthless."""
    value: float = trace.wealth[row, account] - trace.paid[row, account]
    return 1 / value if value > NEGLIGIBLE else 0.0
