"""The convex problems behind the optimised policies. Every answer is checked before it is used.

cvxpy solves a problem that comes without a guess, or whose guess leads nowhere. Its answer, like
a guess, is then refined until the optimality conditions hold to rounding. From one rebalance to
the next the last weights are a good guess, and refining them is far quicker than a solve.
"""

import math
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, Self

import numpy as np

from portfolio.arrays import Floats
from portfolio.compiled import in_place_kernel
from portfolio.errors import StrategyError
from portfolio.market.rows import Rows
from portfolio.online.simplex import dot

_TOLERANCE = 1e-7
"""How far from optimal an answer may be, relative to the size of its objective's terms."""
_ROUNDING = 1e-14
_REFINEMENTS = 60
_NEWTON_STEPS = 200
_NEWCOMERS = 20  # the most assets that may join the log-optimal portfolio in one step
_SOLVING = threading.Lock()  # a compiled problem holds its data, and is shared between threads


class SolverFailure(StrategyError):
    """No answer met the optimality conditions."""


class FailedSolve(str):
    """The notice of a failure, which also says where it happened, for the result to list."""

    policy: str
    row: int
    """Of the panel."""

    @classmethod
    def on(cls, rows: Rows, row: int, policy: str, failure: SolverFailure) -> Self:
        notice = cls(f"{policy} kept its previous weights on {rows.when(row)}: {failure}.")
        notice.policy, notice.row = policy, rows.first + row
        return notice


def minimise_quadratic(curvature: Floats, reward: Floats, guess: Floats | None = None) -> Floats:
    """The long-only weights w that minimise w' curvature w / 2 - reward' w."""
    scale = max(curvature.diagonal().max(), np.abs(reward).max()) or 1.0
    curvature, reward = curvature / scale, reward / scale
    if guess is not None:
        weights = _refine_support(curvature, reward, guess)
        if _is_minimum(curvature, reward, weights):
            return weights
    answer = _solve(_quadratic_problem, root=_square_root(curvature), reward=reward)
    answer /= answer.sum()
    # An interior-point solver leaves a trace of weight on the assets that it rejects.
    for weights in (_refine_support(curvature, reward, answer * (answer > 1e-6)), answer):
        if _is_minimum(curvature, reward, weights):
            return weights
    raise SolverFailure("the solver's answer is not optimal")


def equalise_risk(covariance: Floats, guess: Floats | None = None) -> Floats:
    """The weights at which every asset adds the same to the variance. No variance may be 0.

    They are proportional to the y that minimises y' covariance y / 2 - sum(log y).
    """
    volatility = np.sqrt(covariance.diagonal())
    correlation = covariance / np.outer(volatility, volatility)
    sweeps = 1000 * _REFINEMENTS  # a handful will do, unless two assets hedge each other closely
    exposure = None if guess is None else guess * volatility / (guess @ volatility)
    if exposure is None or not _refine_parity(correlation, exposure, sweeps):
        exposure = _solve(_parity_problem, root=_square_root(correlation))
        if not _refine_parity(correlation, exposure, sweeps):
            raise SolverFailure("the solver's answer does not equalise the risks")
    weights: Floats = exposure / volatility / (exposure / volatility).sum()
    return weights


def maximise_growth(relatives: Floats, guess: Floats | None, shrinkage: float = 0.0) -> Floats:
    """The long-only weights with the highest mean log return on these rows of price relatives.

    Newton's method, each step a quadratic problem. `guess` must not be ruined on any row.
    shrinkage: the part of the objective given to mean - variance / 2 of uncorrelated assets. To
        second order that shrinks the covariance towards its diagonal by the same amount.
    """
    kept, assets = 1 - shrinkage, relatives.shape[1]
    weights = np.full(assets, 1 / assets) if guess is None else guess.copy()
    drift = shrinkage * (relatives.mean(axis=0) - 1) if shrinkage else np.zeros(assets)
    risk = shrinkage * relatives.var(axis=0) if shrinkage else drift
    for taken in range(_NEWTON_STEPS):
        returns = relatives @ weights
        slope = kept * ((1 / returns) @ relatives / len(relatives) - 1) + drift - risk * weights
        slope -= slope @ weights
        # No weights can add more than this to the objective, because it is concave.
        if slope.max() <= 100 * _ROUNDING:
            return weights
        chosen = weights > 0
        best = np.argsort(-slope, kind="stable")[: chosen.sum() + _NEWCOMERS]
        chosen[best[slope[best] > 0]] = True
        excess = relatives[:, chosen] / returns[:, None] - 1
        curvature = kept * excess.T @ excess / len(excess) + np.diag(risk[chosen])
        now = weights[chosen]
        move = _newton_move(curvature, slope[chosen], now, blind=guess is None and not taken)
        change, promised = excess @ move, slope[chosen] @ move
        linear, square = (drift - risk * weights)[chosen] @ move, risk[chosen] @ move**2 / 2
        for step in 0.5 ** np.arange(40):
            if step * change.min() > -0.99:
                gain = kept * np.log1p(step * change).mean() + step * (linear - step * square)
                if gain >= step * promised / 4 - _ROUNDING:
                    break
        weights[chosen] = np.maximum(now + step * move, 0)
        weights /= weights.sum()
    raise SolverFailure("the search for the highest growth did not converge")


def _newton_move(curvature: Floats, slope: Floats, weights: Floats, *, blind: bool) -> Floats:
    """The best change of weights under a quadratic model. If `blind`, they are no use as a guess.

    Damping keeps it unique among twin assets, and solvable where one has leapt a millionfold. It
    shortens the steps, but does not change where they lead.
    """
    for damping in (1e-10, 1e-6, 1e-2):
        damped = curvature + damping * np.diag(curvature.diagonal() + slope.max())
        with suppress(SolverFailure):
            best = minimise_quadratic(damped, slope + damped @ weights, None if blind else weights)
            return best - weights
    raise SolverFailure("the solver's answer is not optimal")


def _refine_support(curvature: Floats, reward: Floats, guess: Floats) -> Floats:
    """Solve exactly on the assets that a guess holds, and exchange those on the wrong side."""
    held, tried = guess > 0, set()
    with suppress(np.linalg.LinAlgError):
        for _ in range(_REFINEMENTS):
            at = np.flatnonzero(held)
            system = np.ones((len(at) + 1, len(at) + 1))
            system[:-1, :-1], system[-1, -1] = curvature[at][:, at], 0
            solution = np.linalg.solve(system, np.append(reward[at], 1))
            weights = np.zeros(len(guess))
            weights[at] = solution[:-1]
            advantage = reward - curvature @ weights - solution[-1]
            wrong = np.where(held, weights < 0, advantage > _ROUNDING)
            if not wrong.any():
                return weights
            if held.tobytes() in tried:  # exchanging all at once can go round in a circle
                wrong[wrong.argmax() + 1 :] = False
            tried.add(held.tobytes())
            held ^= wrong
    return guess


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
