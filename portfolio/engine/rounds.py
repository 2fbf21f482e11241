"""What happens to a safe account's promise as one round gives way to the next."""

import math
from typing import Any

from portfolio.arrays import Floats
from portfolio.compiled import inner
from portfolio.engine.books import (
    ADVANTAGE,
    BENCHMARK,
    BENCHMARK_SCALE,
    CLIPPED,
    LEARNER,
    LEARNER_SCALE,
    ROUND_ENDED,
)
from portfolio.engine.guard import NEGLIGIBLE, surplus
from portfolio.online.combiners import credit


@inner
def learner_lead(wealth: Floats, start: Floats) -> float:
    """The learner's growth since `start` over the benchmark's; 1 where that is undefined."""
    lead: float = (wealth[LEARNER] / start[LEARNER]) / (wealth[BENCHMARK] / start[BENCHMARK])
    return lead if lead == lead else 1.0


@inner
def end_round(scaled_delta: float, combiner: Floats, standing: Floats) -> int:
    """Tell a combiner how the round went, and return the events."""
    standing[ADVANTAGE] = min(max(scaled_delta, -1.0), 1.0)
    credit(combiner, standing[ADVANTAGE])
    return ROUND_ENDED | CLIPPED * (abs(scaled_delta) > 1)


@inner
def renew(
    safe: int,
    terms: Any,
    cost: float,
    wealth: Floats,
    holdings: Floats,
    halted: Floats,
    standing: Floats,
) -> bool:
    """Measure the promise afresh from here, if the holdings can be brought to cover it."""
    if wealth[BENCHMARK] <= NEGLIGIBLE:
        return False
    benchmark_scale = wealth[safe] / wealth[BENCHMARK]
    learner_scale = wealth[safe] / wealth[LEARNER] if wealth[LEARNER] > NEGLIGIBLE else 0.0
    floor, reserve = terms["floor"] * benchmark_scale, terms["reserve"] * learner_scale
    if not floor + reserve < math.inf:
        return False
    for i in range(halted.shape[1]):
        if halted[safe, i] < floor * halted[BENCHMARK, i] + reserve * halted[LEARNER, i]:
            return False
    net, gross = surplus(holdings[safe], holdings[BENCHMARK], holdings[LEARNER], floor, reserve)
    if net < cost * gross:
        return False
    standing[BENCHMARK_SCALE], standing[LEARNER_SCALE] = benchmark_scale, learner_scale
    return True
