"""The portfolio with the greatest mean log-return over a sample of rows.

Newton's method, on the few assets that are held or that would help most. The answer is checked:
by Jensen's inequality, no portfolio's mean log-return exceeds that of b by more than the gap,
max over assets i of mean(x_i / (x . b)) - 1.
"""

import numpy as np

from portfolio.arrays import Flags, Floats, Ints
from portfolio.compiled import inner, kernel
from portfolio.learners.quadratic import WORK_ROWS, minimise
from portfolio.online.simplex import dot, normalise, total

GAP = 1e-10
MOST_STEPS = 200
_NEWCOMERS = 6  # at least this many assets are tried at once, besides those that are held


@kernel
def log_optimal(
    relatives: Floats, sample: Ints, allowed: Flags, weights: Floats, most_steps: int
) -> bool:
    """Set the weights to the optimum over the allowed assets; say whether its gap is within GAP.

    `sample` lists the rows of `relatives` that count. The given weights lie on allowed assets,
    and are kept if they are already optimal.
    """
    growth, edge = np.empty(len(sample)), np.empty(len(weights))
    tried = np.empty(len(weights), np.int64)
    for step in range(most_steps + 1):
        _measure(relatives, sample, allowed, weights, growth, edge)
        best = _best(edge)
        if edge[best] <= GAP:
            return bool(abs(total(edge)) < np.inf)
        if step == 0:  # optima hold few assets, so it is quicker to add than to remove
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
            if edge[best] > GAP:
                tried[size], edge[best] = best, 0.0
                size += 1
        scratch = np.empty((size, len(sample))), np.empty((2 * size + 2 + WORK_ROWS, size))
        _newton_step(relatives, sample, growth, tried, weights, *scratch, np.empty(size, np.int64))
    return False


@inner
def _measure(
    relatives: Floats, sample: Ints, allowed: Flags, weights: Floats, growth: Floats, edge: Floats
) -> None:
    """Each row's x . b, and each asset's mean(x_i / (x . b)) - 1."""
    for i in range(len(edge)):
        edge[i] = 0.0
    for t in range(len(sample)):
        row = relatives[sample[t]]
        growth[t] = dot(weights, row)
        scale = 1 / growth[t]
        for i in range(len(edge)):
            edge[i] += row[i] * scale
    for i in range(len(edge)):
        edge[i] = edge[i] / len(sample) - 1 if allowed[i] else -1.0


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
    growth: Floats,
    tried: Ints,
    weights: Floats,
    excess: Floats,
    work: Floats,
    support: Ints,
) -> None:
    """Maximise the sum of u - u^2 / 2, where 1 + u is a row's growth beside the present one."""
    size = len(support)
    linear, point = work[WORK_ROWS], work[WORK_ROWS + 1]
    matrix, factor = work[WORK_ROWS + 2 : WORK_ROWS + 2 + size], work[WORK_ROWS + 2 + size :]
    for t in range(len(sample)):
        row, scale = relatives[sample[t]], 1 / growth[t]
        for k in range(size):
            excess[k, t] = row[tried[k]] * scale - 1
    for k in range(size):
        for j in range(k + 1):
            matrix[k, j] = matrix[j, k] = dot(excess[k], excess[j])
        ridge = 1e-11 * matrix[k, k] + 1e-14 * len(sample)  # there may be more assets than rows
        point[k] = weights[tried[k]]
        matrix[k, k] += ridge
        linear[k] = total(excess[k]) + ridge * point[k]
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
