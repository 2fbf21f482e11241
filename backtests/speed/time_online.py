"""(AB)-Prod over AdaHedge and FTL, beside the NumPy loop that a researcher would write."""

import math
import time

import numpy as np
from harness import Timing, best_seconds

from portfolio import online

ROUNDS, EXPERTS = 1_000_000, 10
LOOPED_ROUNDS = 50_000


def timings():
    losses = np.random.default_rng(0).random((ROUNDS, EXPERTS))
    combiner = online.ABProd.tuned(ROUNDS)

    def player():
        return online.Combined(online.AdaHedge(EXPERTS), online.FTL(EXPERTS), combiner)

    def round_by_round():
        combined = player()
        for loss in losses[:LOOPED_ROUNDS]:
            combined.decide()
            combined.learn(loss)

    began = time.perf_counter()
    their_loss = numpy_loop(losses, combiner.eta)
    theirs = time.perf_counter() - began
    if not math.isclose(player().play(losses).losses.sum(), their_loss, abs_tol=1e-4):
        raise RuntimeError("the NumPy loop and the library disagree")

    work = f"(AB)-Prod over AdaHedge and FTL, {ROUNDS:,} rounds of {EXPERTS} experts"
    yield Timing(work, best_seconds(lambda: player().play(losses)), "NumPy loop", theirs, 50)
    one_round = best_seconds(round_by_round, repeat=3) / LOOPED_ROUNDS
    yield Timing(
        "The same through `decide` and `learn`, per round", one_round, "NumPy loop", theirs / ROUNDS
    )


def numpy_loop(losses, eta):
    """The total loss of the same combination."""
    experts = losses.shape[1]
    totals, gap, log_odds, suffered = np.zeros(experts), 0.0, math.log(eta / (1 - eta)), 0.0

    def hedge(rate):
        least = totals.min()
        weights = totals == least if rate == math.inf else np.exp(rate * (least - totals))
        mass = weights.sum()
        return weights / mass, least - math.log(mass / experts) / rate

    for loss in losses:
        rate = math.log(experts) / gap if gap else math.inf
        a, mix_before = hedge(rate)
        b, _ = hedge(math.inf)
        share = 1 / (1 + math.exp(-log_odds))
        loss_a, loss_b = a @ loss, b @ loss
        suffered += (share * a + (1 - share) * b) @ loss
        totals += loss
        gap += max(0.0, loss_a - hedge(rate)[1] + mix_before)
        log_odds += math.log1p(eta * (loss_b - loss_a))
    return suffered
