"""The updates that the general learners and the portfolio learners share."""

import math

from portfolio.arrays import Floats
from portfolio.compiled import inner
from portfolio.online.simplex import dot, largest, normalise
from portfolio.online.vectormath import exp_of_negative


@inner
def descend(point: Floats, gradient: Floats, step: float) -> None:
    """One step of gradient descent, in place; the caller projects."""
    for i in range(len(point)):
        point[i] -= step * gradient[i]


@inner
def exponential_weights(prior: Floats, score: Floats, eta: float, weights: Floats) -> float:
    """Set weights in proportion to prior * exp(eta * score), where score is minus the total loss.

    An infinite eta shares the weight among the leaders. Returns the soft maximum of the scores,
    ln(sum of prior * exp(eta * score)) / eta. The prior is positive and sums to 1.
    """
    top = largest(score)
    if eta == math.inf:
        for i in range(len(score)):
            weights[i] = prior[i] if score[i] == top else 0.0
    else:
        for i in range(len(score)):
            weights[i] = prior[i] * exp_of_negative(eta * (score[i] - top))
    return top + math.log(normalise(weights)) / eta


@inner
def mixability_gap(
    prior: Floats, score: Floats, soft_best: float, eta: float, weights: Floats, loss: Floats
) -> float:
    """Charge a round's losses to the scores; return how far Hedge's loss exceeded the mix loss.

    `weights` and `soft_best` are what `exponential_weights` last gave at this eta. The weights
    are left as those of the new scores at the same eta.
    """
    expected = dot(weights, loss)
    descend(score, loss, 1.0)
    return max(0.0, expected + (exponential_weights(prior, score, eta, weights) - soft_best))


@inner
def adaptive_eta(experts: int, gap: float) -> float:
    """AdaHedge's learning rate after a total mixability gap (de Rooij et al., 2014)."""
    return math.log(experts) / gap if gap > 0 and experts > 1 else math.inf


@inner
def adahedge(prior: Floats, score: Floats, tally: Floats, weights: Floats, loss: Floats) -> None:
    """One round of AdaHedge. `tally` is the total gap and the soft best score, both 0 at first."""
    eta = adaptive_eta(len(score), tally[0])
    tally[0] += mixability_gap(prior, score, tally[1], eta, weights, loss)
    tally[1] = exponential_weights(prior, score, adaptive_eta(len(score), tally[0]), weights)


@inner
def follow_the_leader(score: Floats, weights: Floats) -> None:
    """Share the weight equally among the highest scores."""
    top = largest(score)
    for i in range(len(score)):
        weights[i] = 1.0 if score[i] == top else 0.0
    normalise(weights)


@inner
def slide_window(memory: Floats, seen: int, score: Floats, loss: Floats) -> None:
    """Take in a round's losses, and set the scores to minus the total over the last w rounds.

    `memory` has w + 1 rows, zero at first, and `seen` counts the rounds before this one.
    A running total that subtracted old losses would keep their rounding errors and break ties.
    So rounds come in batches of w, and the window is the last batch's tail plus this one's head.
    """
    window = len(memory) - 1
    slot = seen % window
    for i in range(len(loss)):
        memory[slot, i] = loss[i]
        memory[window, i] += loss[i]
    if slot == window - 1:
        for row in range(window - 2, -1, -1):
            for i in range(len(loss)):
                memory[row, i] += memory[row + 1, i]
        for i in range(len(loss)):
            memory[window, i] = 0.0
    oldest = (slot + 1) % window
    for i in range(len(loss)):
        score[i] = -(memory[oldest, i] + memory[window, i])


@inner
def fixed_share(prior: Floats, eta: float, alpha: float, weights: Floats, loss: Floats) -> None:
    """One round of FixedShare (Herbster and Warmuth, 1998), in place, for any finite losses.

    An exponential update, after which a part alpha > 0 of the weight returns to the prior.
    """
    least = loss[0]
    for i in range(len(loss)):
        least = min(least, loss[i])
    for i in range(len(loss)):
        weights[i] *= exp_of_negative(eta * (least - loss[i]))
    normalise(weights)
    for i in range(len(loss)):
        weights[i] = (1 - alpha) * weights[i] + alpha * prior[i]
