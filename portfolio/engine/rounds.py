"""What happens to a safe account's promise as one round gives way to the next."""

import math

from portfolio.arrays import Floats
from portfolio.compiled import inner
from portfolio.engine.books import (
    ADVANTAGE,
    AT_PEAKS,
    BENCHMARK,
    BENCHMARK_SCALE,
    CLIPPED,
    COMBINER_SHARE,
    LEARNER,
    LEARNER_SCALE,
    RENEWED,
    ROUND_ENDED,
    SAFE,
    Books,
    Rules,
)
from portfolio.engine.guard import NEGLIGIBLE, surplus
from portfolio.online.combiners import credit, share_of_a


@inner
def learner_lead(wealth: Floats, start: Floats) -> float:
    """The learner's growth since `start` over the benchmark's; 1 where that is undefined."""
    lead: float = (wealth[LEARNER] / start[LEARNER]) / (wealth[BENCHMARK] / start[BENCHMARK])
    return lead if lead == lead else 1.0


@inner
def end_round(
    rules: Rules, books: Books, k: int, delta: float, wealth: Floats, halted: Floats
) -> int:
    """Tell safe account k's combiner how the round went, renew if due, and return the events."""
    terms, standing, combiner = rules.terms[k], books.standing[k], books.combiners[k]
    scaled = terms["loss_scale"] * delta
    standing[ADVANTAGE] = min(max(scaled, -1.0), 1.0)
    credit(combiner, standing[ADVANTAGE])
    events = ROUND_ENDED | CLIPPED if abs(scaled) > 1 else ROUND_ENDED

    at_peak = terms["renew"] == AT_PEAKS and (
        wealth[SAFE + k] > standing[BENCHMARK_SCALE] * wealth[BENCHMARK] * (1 + 1e-12)
    )
    if (at_peak or books.renewal_due[k]) and _renew(rules, books, k, wealth, halted):
        events |= RENEWED
    standing[COMBINER_SHARE] = share_of_a(combiner)
    return events


@inner
def _renew(rules: Rules, books: Books, k: int, wealth: Floats, halted: Floats) -> bool:
    """Measure the promise afresh from here, if the holdings can be brought to cover it."""
    safe, holdings = SAFE + k, books.holdings
    if wealth[BENCHMARK] <= NEGLIGIBLE:
        return False
    benchmark_scale = wealth[safe] / wealth[BENCHMARK]
    learner_scale = wealth[safe] / wealth[LEARNER] if wealth[LEARNER] > NEGLIGIBLE else 0.0
    floor = rules.terms[k]["floor"] * benchmark_scale
    reserve = rules.terms[k]["reserve"] * learner_scale
    if not math.isfinite(floor + reserve):
        return False
    for i in range(halted.shape[1]):
        if halted[safe, i] < floor * halted[BENCHMARK, i] + reserve * halted[LEARNER, i]:
            return False
    net, gross = surplus(holdings[safe], holdings[BENCHMARK], holdings[LEARNER], floor, reserve)
    if net < rules.largest_cost * gross:
        return False
    books.standing[k, BENCHMARK_SCALE] = benchmark_scale
    books.standing[k, LEARNER_SCALE] = learner_scale
    books.renewal_due[k] = False
    for field in range(books.combiners.shape[1]):
        books.combiners[k, field] = rules.fresh_combiners[k, field]
    return True
