"""The portfolio with the greatest mean log-return over a sample of rows.

Newton's method, on the few assets that are held or that would help most. The answer is checked.
The objective is concave, so no portfolio beats b by more than the gap, its steepest slope from b
towards one asset. Without shrinkage that is the largest mean(x_i / (x . b)) - 1.
"""

import numpy as np

from portfolio.arrays import Flags, Floats, Ints
from portfolio.compiled import inner, kernel
from portfolio.learners.quadratic import WORK_ROWS, minimise
from portfolio.online.simplex import dot, normalise, total

MOST_STEPS = 200
_NEWCOMERS = 6  # at least this many assets are tried at once, besides those that are held


@kernel
def log_optimal(
    relatives: Floats,
    sample: Ints,
    allowed: Flags,
    weights: Floats,
    shrinkage: float,
    gap: float,
    most_steps: int,
    afresh: bool | np.bool_,
) -> bool:
    """Set the weights to the optimum over the allowed assets; say whether it is within `gap`.

    sample: the rows of `relatives` that count.
    weights: on allowed assets, and ruined on no row. They are kept if they are already optimal.
    shrinkage: the part of the objective given to mean - variance / 2 of uncorrelated assets. To
        second order that shrinks the covariance towards its diagonal by the same amount.
    afresh: the weights are no guide, so start from one asset. No relative may then be 0.
    """
    growth, edge = np.empty(len(sample)), np.empty(len(weights))
    tried, moments = np.empty(len(weights), np.int64), np.empty((2, len(weights)))
    _moments(relatives, sample, shrinkage, moments[0], moments[1])
    for step in range(most_steps + 1):
        _measure(relatives, sample, allowed, weights, 1 - shrinkage, moments, growth, edge)
        best = _best(edge)
        if edge[best] <= gap:
            return bool(abs(total(edge)) < np.inf)
        if afresh and step == 0:  # optima hold few assets, so it is quicker to add than to remove
            for i in range(len(weights)):
                weights[i] = i == best
            continue

        size = 0
        for i in range(len(weights)):
            if weights[i] > 0:
                tried[size], edge[i] = i, 0.0
                size += 1
        for _ in range(max(_NEWCOMERS, size)):
            best = _best(edge)
            if edge[best] > gap:
                tried[size], edge[best] = best, 0.0
                size += 1
        scratch = np.empty((size, len(sample))), np.empty((2 * size + 2 + WORK_ROWS, size))
        objective = relatives, sample, 1 - shrinkage, moments
        _newton_step(*objective, growth, tried, weights, *scratch, np.empty(size, np.int64))
    return False


@inner
def _moments(
    relatives: Floats, sample: Ints, shrinkage: float, drift: Floats, risk: Floats
) -> None:
    """Each asset's mean return and variance, times the shrinkage."""
    for i in range(len(drift)):
        drift[i] = risk[i] = 0.0
    if shrinkage > 0:
        for t in range(len(sample)):
            row = relatives[sample[t]]
            for i in range(len(drift)):
                drift[i] += row[i] - 1
                risk[i] += (row[i] - 1) ** 2
        for i in range(len(drift)):
            mean = drift[i] / len(sample)
            drift[i], risk[i] = (
                shrinkage * mean,
                shrinkage * max(risk[i] / len(sample) - mean**2, 0.0),
            )


@inner
def _measure(
    relatives: Floats,
    sample: Ints,
    allowed: Flags,
    weights: Floats,
    kept: float,
    moments: Floats,
    growth: Floats,
    edge: Floats,
) -> None:
    """Each row's x . b, and the objective's slope towards each asset."""
    for i in range(len(edge)):
        edge[i] = 0.0
    for t in range(len(sample)):
        row = relatives[sample[t]]
        growth[t] = dot(weights, row)
        scale = 1 / growth[t]
        for i in range(len(edge)):
            edge[i] += row[i] * scale
    drift, risk, level = moments[0], moments[1], 0.0
    for i in range(len(edge)):
        slope = drift[i] - risk[i] * weights[i]
        edge[i] = kept * (edge[i] / len(sample) - 1) + slope
        level += weights[i] * slope
    for i in range(len(edge)):
        edge[i] = edge[i] - level if allowed[i] else -1.0


@inner
def _best(values: Floats) -> int:
    best = 0
    for i in range(len(values)):
        best = i if values[i] > values[best] else best
    return best


@inner
def _newton_step(
    relatives: Floats,
    sample: Ints,
    kept: float,
    moments: Floats,
    growth: Floats,
    tried: Ints,
    weights: Floats,
    excess: Floats,
    work: Floats,
    support: Ints,
) -> None:
    """Take u - u^2 / 2 for ln(1 + u), a row's growth beside the present one, and maximise."""
    size = len(support)
    linear, point = work[WORK_ROWS], work[WORK_ROWS + 1]
    matrix, factor = work[WORK_ROWS + 2 : WORK_ROWS + 2 + size], work[WORK_ROWS + 2 + size :]
    for t in range(len(sample)):
        row, scale = relatives[sample[t]], 1 / growth[t]
        for k in range(size):
            excess[k, t] = row[tried[k]] * scale - 1
    for k in range(size):
        for j in range(k + 1):
            matrix[k, j] = matrix[j, k] = kept * dot(excess[k], excess[j])
        matrix[k, k] += len(sample) * moments[1, tried[k]]
        ridge = 1e-11 * matrix[k, k] + 1e-14 * len(sample)  # there may be more assets than rows
        point[k] = weights[tried[k]]
        matrix[k, k] += ridge
        linear[k] = kept * total(excess[k]) + len(sample) * moments[0, tried[k]] + ridge * point[k]
    minimise(matrix, linear, point, support, 0, factor, work)

    # While no row loses more than half, ln(1 + u) > u - 0.8 u^2, so the step is sure to gain.
    worst = -0.5
    for t in range(len(sample)):
        change = 0.0
        for k in range(size):
            change += point[k] * excess[k, t]
        worst = min(worst, change)
    length = -0.5 / worst
    for k in range(size):
        weights[tried[k]] = (1 - length) * weights[tried[k]] + length * point[k]
    normalise(weights)
