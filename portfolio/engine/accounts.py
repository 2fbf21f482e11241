"""The compiled loop that carries the accounts from row to row.

Several safe accounts, each with its own floor and combiner, can follow one benchmark and one
learner in the same pass; a backtest has one, and a sweep many. The steps take bare arrays,
because passing them the tuples makes compilation much slower.
"""

import math

import numpy as np
from numpy.typing import NDArray

from portfolio.arrays import Flags, Floats, Ints
from portfolio.compiled import in_place_kernel, inner
from portfolio.engine.aims import (
    aim_at_holdings,
    aim_at_targets,
    choose_sellers,
    market_is_open,
    receive,
    set_aside,
    take_back,
)
from portfolio.engine.books import (
    AT_PEAKS,
    BENCHMARK,
    BENCHMARK_SCALE,
    COMBINER_SHARE,
    FELL_BEHIND,
    MET_HALT,
    RENEWED,
    SAFE,
    TO_TARGET,
    TRADED,
    YEARLY,
    Block,
    Books,
    Rules,
    Scratch,
    Trace,
)
from portfolio.engine.bounds import OBEYS, Bounds, note_breaches, obey
from portfolio.engine.guard import NEGLIGIBLE
from portfolio.engine.rounds import end_round, learner_lead, renew
from portfolio.engine.trading import distance, limit_tilt, trade_all
from portfolio.online.combiners import share_of_a


@in_place_kernel
def run_accounts(
    rules: Rules,
    books: Books,
    block: Block,
    scratch: Scratch,
    trace: Trace,
    first: int,
    bounds: Bounds | None,
) -> tuple[int, int]:
    """Advance the books over a block, and fill in a blank trace from its row `first` on.

    Stops at a row on which the bounds cannot be obeyed, and returns it with the reason.
    """
    costs, largest_cost, max_tilt, terms, fresh_combiners, recorded, label_order, widths = rules
    holdings, targets, pending, waiting, round_start, combiners, standing, renewal_due = books
    relatives, all_listed, all_tradable, benchmark, learner, can_trade, new_year = block
    halted, aims, values, moves = scratch
    all_wealth, all_paid, traded, all_events, all_standing, tilt, weights = trace
    for t in range(len(relatives)):
        row, listed, tradable = first + t, all_listed[t], all_tradable[t]
        wealth, paid, events = all_wealth[row], all_paid[row], all_events[row]
        complete = _drift(holdings, relatives[t], tradable, wealth, values)
        in_round = round_start[0, 0] >= 0
        if in_round:
            _watch(terms, learner_lead(wealth, round_start[1]), new_year[t], renewal_due, events)
        for account in range(SAFE):
            pending[account] |= receive((learner if account else benchmark)[t], targets[account])

        trade = 0
        if can_trade[t] and market_is_open(holdings, targets, tradable, widths):
            met_halt = not complete and set_aside(holdings, listed, tradable, halted, values)
            trade = aim_at_targets(targets, pending, waiting, halted, listed, tradable, aims, moves)
            if not complete and choose_sellers(holdings, listed, moves):
                trade |= TRADED
            if trade:
                for account in range(SAFE):
                    if moves[account] != TO_TARGET:
                        aim_at_holdings(holdings[account], tradable, widths[account], aims[account])
                if bounds is not None:
                    verdict = obey(bounds, books, scratch, listed, tradable, largest_cost)
                    if verdict != OBEYS:
                        return t, verdict
                _stand_in(values, aims)

                if in_round:
                    delta = math.log(learner_lead(wealth, round_start[0]))
                    for k in range(len(terms)):
                        own, combiner = standing[k], combiners[k]
                        events[k] |= end_round(terms[k]["loss_scale"] * delta, combiner, own)
                        peak = own[BENCHMARK_SCALE] * wealth[BENCHMARK] * (1 + 1e-12)
                        at_peak = terms[k]["renew"] == AT_PEAKS and wealth[SAFE + k] > peak
                        if (at_peak or renewal_due[k]) and renew(
                            SAFE + k, terms[k], largest_cost, wealth, holdings, halted, own
                        ):
                            events[k] |= RENEWED
                            renewal_due[k] = False
                            _copy(fresh_combiners[k], combiner)
                        own[COMBINER_SHARE] = share_of_a(combiner)
                if max_tilt < 1:
                    limit_tilt(max_tilt, terms[0], largest_cost, standing[0], values, aims, moves)
                trade_all(
                    terms, costs, largest_cost, holdings, standing, aims, values, moves,
                    paid, traded[row], events,
                )  # fmt: skip
                for account in range(SAFE):
                    round_start[0, account] = wealth[account]
                    round_start[1, account] = wealth[account] - paid[account]
                for k in range(len(terms)):
                    events[k] |= trade | MET_HALT * (met_halt and terms[k]["max_drop"] < math.inf)
            if met_halt:
                take_back(holdings, halted)

        if bounds is not None:
            note_breaches(bounds, holdings, listed, t, trade != 0)
        for k in range(len(terms)):
            _copy(standing[k], all_standing[row, k])
        if len(recorded):
            tilt[row] = _record(holdings, wealth, paid, recorded, label_order, weights, row)
    return -1, OBEYS


@inner
def _drift(
    holdings: Floats, relatives: Floats, tradable: Flags, wealth: Floats, values: Floats
) -> bool:
    """Move the holdings with the prices; say whether every asset can be traded."""
    for account in range(len(holdings)):
        held, value = holdings[account], 0.0
        for i in range(len(held)):
            held[i] *= relatives[i]
            value += held[i]
        wealth[account] = values[account] = value
    markets = 0
    for i in range(len(tradable)):
        markets += tradable[i]
    return markets == len(tradable)


@inner
def _watch(
    terms: NDArray[np.void],
    lead: float,
    new_year: bool,
    renewal_due: Flags,
    events: NDArray[np.uint8],
) -> None:
    """Note what can happen on any row of a round: a fall past max_drop, and a new year."""
    for k in range(len(terms)):
        events[k] |= FELL_BEHIND * (1 - lead > terms[k]["max_drop"])
        renewal_due[k] |= new_year and terms[k]["renew"] == YEARLY


@inner
def _stand_in(values: Floats, aims: Floats) -> None:
    """An account with nothing to trade takes the other's weights in the mix."""
    for account in range(SAFE):
        if values[account] <= NEGLIGIBLE:
            _copy(aims[1 - account], aims[account])


@inner
def _copy(source: Floats, copy: Floats) -> None:
    for i in range(len(copy)):
        copy[i] = source[i]


@inner
def _record(
    holdings: Floats,
    wealth: Floats,
    paid: Floats,
    recorded: Ints,
    label_order: Ints,
    weights: Floats,
    row: int,
) -> float:
    """Write down the recorded accounts' weights after a row's trade, and return the tilt."""
    for k in range(len(recorded)):
        account = recorded[k]
        held, written = holdings[account], weights[k, row]
        scale = _to_weights(wealth[account] - paid[account])
        for i in range(len(held)):
            written[i] = held[np.uint64(label_order[i])] * scale
    safe = _to_weights(wealth[SAFE] - paid[SAFE])
    benchmark = _to_weights(wealth[BENCHMARK] - paid[BENCHMARK])
    return distance(holdings[SAFE], safe, holdings[BENCHMARK], benchmark)


@inner
def _to_weights(value: float) -> float:
    return 1 / value if value > NEGLIGIBLE else 0.0
