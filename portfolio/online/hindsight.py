"""The comparators that regret is measured against."""

import numpy as np
from numpy.typing import ArrayLike

from portfolio.arrays import Floats
from portfolio.compiled import kernel
from portfolio.errors import DataError, require_number
from portfolio.online.convex import ConvexFTL
from portfolio.online.domains import Domain
from portfolio.online.learner import MOST_NUMBERS
from portfolio.online.losses import Quadratic, loss_matrix
from portfolio.online.simplex import largest


def best_expert_loss(losses: ArrayLike, *, segments: int = 1) -> Floats:
    """After each round, the least total loss of any one expert or arm.

    segments: compare instead with the best sequence of experts in at most this many segments.
    """
    matrix = loss_matrix(losses, None)
    rounds, experts = matrix.shape
    require_number("segments", segments, at_least=1, at_most=MOST_NUMBERS // experts, whole=True)
    least = np.empty(rounds)
    _best_sequence(matrix, np.zeros((min(segments, rounds), experts)), least)
    return least


def best_point_loss(losses: Quadratic, domain: Domain) -> Floats:
    """After each round, the least total loss of any one point of the domain."""
    if not isinstance(losses, Quadratic) or losses.table.ndim != 2:
        raise DataError("losses must be a Quadratic with a row per round")
    leader = ConvexFTL(domain)
    best = np.vstack([leader.play(losses).decisions, leader.decide()])[1:]
    origin = np.zeros(domain.dimension)
    total = Quadratic(
        curvature=losses.curvature.cumsum(),
        slope=losses.gradient(origin).cumsum(axis=0),
        offset=losses(origin).cumsum(),
    )
    return np.asarray(total(best))


@kernel
def _best_sequence(losses: Floats, score: Floats, least: Floats) -> None:
    """score[k, i] is minus the least loss that ends on expert i after at most k switches."""
    segments, experts = score.shape
    for t in range(len(losses)):
        for k in range(segments - 1, -1, -1):
            switched = largest(score[k - 1]) if k else -np.inf
            for i in range(experts):
                score[k, i] = max(score[k, i], switched) - losses[t, i]
        least[t] = -largest(score[segments - 1])
