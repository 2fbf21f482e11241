"""The convex problems behind the optimised policies. Every answer is checked before it is used.

cvxpy solves a problem that comes without a guess, or whose guess leads nowhere. Its answer, like
a guess, is then refined by compiled code until the optimality conditions hold. From one rebalance
to the next the last weights are a good guess, and refining them is far quicker than a solve.
"""

import math
import threading
import warnings
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from portfolio.arrays import Floats
from portfolio.compiled import in_place_kernel
from portfolio.errors import StrategyError
from portfolio.learners.log_optimal import MOST_STEPS, log_optimal
from portfolio.learners.quadratic import WORK_ROWS, minimise
from portfolio.online.simplex import dot

_TOLERANCE = 1e-7
"""How far from optimal an answer may be, relative to the size of its objective's terms."""
_ROUNDING = 1e-14
_GAP = 1e-12  # in mean log return; more where a vast variance rounds the slopes
_PASSES = 2  # the second takes out what the first one's pull left
_SWEEPS = 60_000  # a handful will do, unless two assets hedge each other closely
_SOLVING = threading.Lock()  # a compiled problem holds its data, and is shared between threads


class SolverFailure(StrategyError):
    """No answer met the optimality conditions."""


def minimise_quadratic(curvature: Floats, reward: Floats, guess: Floats | None = None) -> Floats:
    """The long-only weights w that minimise w' curvature w / 2 - reward' w."""
    scale = max(curvature.diagonal().max(), np.abs(reward).max()) or 1.0
    curvature, reward = curvature / scale, reward / scale
    for start in _starts(guess, lambda: _solve_quadratic(curvature, reward)):
        weights = _refine_quadratic(curvature, reward, start)
        if _is_minimum(curvature, reward, weights):
            return weights
    raise SolverFailure("the solver's answer is not optimal")


def equalise_risk(covariance: Floats, guess: Floats | None = None) -> Floats:
    """The weights at which every asset adds the same to the variance. No variance may be 0.

    They are proportional to the y that minimises y' covariance y / 2 - sum(log y).
    """
    volatility = np.sqrt(covariance.diagonal())
    correlation = covariance / np.outer(volatility, volatility)
    scaled = None if guess is None else guess * volatility / (guess @ volatility)
    for exposure in _starts(
        scaled, lambda: _solve(_parity_problem, root=_square_root(correlation))
    ):
        if _refine_parity(correlation, exposure, _SWEEPS):
            weights: Floats = exposure / volatility / (exposure / volatility).sum()
            return weights
    raise SolverFailure("the solver's answer does not equalise the risks")


def maximise_growth(relatives: Floats, guess: Floats | None, shrinkage: float = 0.0) -> Floats:
    """The long-only weights with the highest mean log return, shrunk as in `log_optimal`.

    cvxpy takes the first of the Newton steps, from equal weights. No row may be all zeros.
    """
    relatives = np.require(relatives, float, ["C", "W"])
    rows, assets = relatives.shape

    def first_step() -> Floats:
        excess = relatives / relatives.mean(axis=1, keepdims=True) - 1
        curvature = (1 - shrinkage) * excess.T @ excess / rows
        curvature += shrinkage * np.diag(relatives.var(axis=0))
        reward = (1 - shrinkage) * excess.mean(axis=0) + shrinkage * (relatives.mean(axis=0) - 1)
        return minimise_quadratic(curvature, reward)

    gap = _GAP * (1 + shrinkage * relatives.var(axis=0).max()) if shrinkage else _GAP
    everything = np.arange(rows), np.ones(assets, bool)
    for weights in _starts(guess, first_step):
        if not (relatives @ weights).all():  # a bankruptcy ruins it, and leaves no slope to follow
            weights = (weights + 1 / assets) / 2
        if log_optimal(relatives, *everything, weights, float(shrinkage), gap, MOST_STEPS, False):
            return weights
    raise SolverFailure("the search for the highest growth did not converge")


def _starts(guess: Floats | None, solve: Callable[[], Floats]) -> Iterator[Floats]:
    """Where to refine from: a copy of any guess and, only if that will not do, cvxpy's answer."""
    if guess is not None:
        yield guess.copy()
    yield solve()


def _solve_quadratic(curvature: Floats, reward: Floats) -> Floats:
    answer = _solve(_quadratic_problem, root=_square_root(curvature), reward=reward)
    # An interior-point solver leaves a trace of weight on the assets that it rejects.
    answer *= answer > 1e-6 * answer.max()
    weights: Floats = answer / answer.sum()
    return weights


def _refine_quadratic(curvature: Floats, reward: Floats, weights: Floats) -> Floats:
    """Solve exactly, in place. A slight pull towards the last point settles ties between twins."""
    assets = len(weights)
    ridge = 1e-9 * curvature.diagonal() + 1e-12
    matrix, factor = curvature + np.diag(ridge), np.empty((assets, assets))
    support, work, size = np.empty(assets, np.int64), np.empty((WORK_ROWS, assets)), 0
    for _ in range(_PASSES):
        size, _ = minimise(matrix, reward + ridge * weights, weights, support, size, factor, work)
        weights /= weights.sum()
    return weights


def _is_minimum(curvature: Floats, reward: Floats, weights: Floats) -> bool:
    """The objective is convex, so its slope towards the best single asset bounds what is lost."""
    risk = curvature @ weights
    slope = risk - reward
    allowed = _TOLERANCE * (risk @ weights + np.abs(reward) @ weights) + 10 * _ROUNDING
    return bool(abs(weights.sum() - 1) < 1e-9 and slope @ weights - slope.min() <= allowed)


@in_place_kernel
def _refine_parity(correlation: Floats, exposure: Floats, sweeps: int) -> bool:
    """Set each asset's risk contribution to 1 in turn; say whether they all end there."""
    for _ in range(sweeps):
        settled = True
        for i in range(len(exposure)):
            risk = dot(correlation[i], exposure)
            if not abs(exposure[i] * risk - 1) <= _TOLERANCE / 1000:
                others, settled = risk - exposure[i], False
                root = math.sqrt(others**2 + 4)
                exposure[i] = 2 / (root + others) if others > 0 else (root - others) / 2
        if settled:
            return True
    return False


def _square_root(matrix: Floats) -> Floats:
    """A table R with R' R = matrix, which may be singular."""
    if not np.isfinite(matrix).all():
        raise SolverFailure("the returns are too large to square")
    values, vectors = np.linalg.eigh(matrix)
    root: Floats = (vectors * np.sqrt(np.maximum(values, 0))).T
    return root


def _solve(compiled: Callable[[int], Any], **data: Floats) -> Floats:
    import cvxpy

    with _SOLVING, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the caller checks the answer, whatever its status
        problem = compiled(len(data["root"]))
        try:
            for name, value in data.items():
                problem.param_dict[name].value = value
            problem.solve(solver=cvxpy.CLARABEL, warm_start=False)
        except (cvxpy.SolverError, ValueError) as error:
            raise SolverFailure("the solver failed") from error
        answer = problem.var_dict["weights"].value
    if answer is None or not (np.isfinite(answer).all() and answer.max() > 0):
        raise SolverFailure("the solver found no answer")
    weights: Floats = np.maximum(answer, 0)
    return weights


@lru_cache(maxsize=16)
def _quadratic_problem(assets: int) -> Any:
    import cvxpy

    weights = cvxpy.Variable(assets, name="weights")
    root = cvxpy.Parameter((assets, assets), name="root")
    reward = cvxpy.Parameter(assets, name="reward")
    loss = cvxpy.sum_squares(root @ weights) / 2 - reward @ weights
    return cvxpy.Problem(cvxpy.Minimize(loss), [weights >= 0, cvxpy.sum(weights) == 1])


@lru_cache(maxsize=16)
def _parity_problem(assets: int) -> Any:
    import cvxpy

    weights = cvxpy.Variable(assets, name="weights")
    root = cvxpy.Parameter((assets, assets), name="root")
    loss = cvxpy.sum_squares(root @ weights) / 2 - cvxpy.sum(cvxpy.log(weights))
    return cvxpy.Problem(cvxpy.Minimize(loss))
