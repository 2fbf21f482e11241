"""The rules that share play between a learner A and a benchmark B.

Each sees one number a round, A's advantage d = loss of B - loss of A, in [-1, 1].
Sani, Neu and Lazaric, "Exploiting easy data in online optimization", NeurIPS 2014.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from portfolio.arrays import Floats
from portfolio.compiled import inner
from portfolio.errors import require_choice, require_number

# A running combiner is one short array, so that one compiled loop serves every kind.
_KIND, _ETA, _POWER, _SCORE, _VARIATION = range(5)
_PROD, _HEDGE, _ANYTIME = range(3)


@dataclass(frozen=True, kw_only=True)
class Combiner(ABC):
    """Settings of a combiner. `rate` matters only in portfolios, where it scales log-losses."""

    name: ClassVar[str]
    rate: float = 3.0

    def __post_init__(self) -> None:
        require_number("rate", self.rate, above=0, at_most=1000)

    @abstractmethod
    def start(self, log_prior_b: float = -math.log(2)) -> Floats:
        """The state before any round. `log_prior_b` is ln(wB), unless the settings fix it."""

    @abstractmethod
    def bounds(self, variation: Any, log_prior_b: float = -math.log(2)) -> tuple[Any, Any]:
        """Bounds on the regret to A and to B, given the sum of d squared (a number or an array)."""

    @property
    def loss_scale(self) -> float:
        """What turns a difference of log-losses into d."""
        return 2 * self.rate


@dataclass(frozen=True, kw_only=True)
class _FixedRate(Combiner):
    _kind: ClassVar[int]
    eta: float = 0.5
    prior_a: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("eta", self.eta, above=0, at_most=0.5)
        if self.prior_a is not None:
            require_number("prior_a", self.prior_a, above=0, below=1)

    @classmethod
    def tuned(cls, budget: float) -> Self:
        """Corollary 1's tuning, where B's total loss is at most `budget`; the horizon will do."""
        require_number("budget", budget, at_least=2)
        eta = 0.5 * math.sqrt(math.log(budget) / budget)
        return cls(eta=eta, prior_a=eta)

    @property
    def loss_scale(self) -> float:
        return self.rate / self.eta

    def start(self, log_prior_b: float = -math.log(2)) -> Floats:
        log_a, log_b = self._log_priors(log_prior_b)
        return np.array([self._kind, self.eta, 0, log_a - log_b, 0], dtype=float)

    def _log_priors(self, log_prior_b: float) -> tuple[float, float]:
        if self.prior_a is not None:
            log_prior_b = math.log1p(-self.prior_a)
        return math.log(-math.expm1(log_prior_b)), log_prior_b


@dataclass(frozen=True, kw_only=True)
class ABProd(_FixedRate):
    """Fixed-rate (AB)-Prod: A's weight is multiplied by 1 + eta * d, and B's never changes.

    rate: in portfolios, how fast the share follows the learner's lead in log-wealth.
    eta: the learning rate, at most 1/2.
    prior_a: A's first weight; by default 1/2, or in portfolios 1 - floor ** rate.
    """

    name = "prod"
    _kind = _PROD

    def bounds(self, variation: Any, log_prior_b: float = -math.log(2)) -> tuple[Any, Any]:
        log_a, log_b = self._log_priors(log_prior_b)
        return self.eta * variation - log_a / self.eta, 0 * variation - log_b / self.eta


@dataclass(frozen=True, kw_only=True)
class ABHedge(_FixedRate):
    """(AB)-Hedge: A's weight is multiplied by exp(eta * d), so the regret to B can grow.

    rate: in portfolios, how fast the share follows the learner's lead in log-wealth.
    eta: the learning rate, at most 1/2.
    prior_a: A's first weight; by default 1/2, or in portfolios 1 - floor ** rate.
    """

    name = "hedge"
    _kind = _HEDGE

    def bounds(self, variation: Any, log_prior_b: float = -math.log(2)) -> tuple[Any, Any]:
        log_a, log_b = self._log_priors(log_prior_b)
        spread = self.eta * variation / 8
        return spread - log_a / self.eta, spread - log_b / self.eta


@dataclass(frozen=True, kw_only=True)
class AnytimeABProd(Combiner):
    """(AB)-Prod with a falling learning rate, which needs no horizon.

    rate: in portfolios, how fast the share follows the learner's lead in log-wealth.
    p: 2 keeps the regret to B constant; 1 lets it grow as ln T and halves the regret to A.
    """

    name = "anytime"
    p: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("p", self.p, (1, 2))

    def start(self, log_prior_b: float = -math.log(2)) -> Floats:
        return np.array([_ANYTIME, 0.5, self.p, -2 * math.log(2), 0], dtype=float)

    def bounds(self, variation: Any, log_prior_b: float = -math.log(2)) -> tuple[Any, Any]:
        eta = np.minimum(0.5, 1 / np.sqrt(1 + variation))
        if self.p == 1:
            to_b = 2 * math.log(2) - 4 / math.e * np.log(2 * eta)
        else:
            to_b = 0 * eta + 2 * math.log(1.5) + 2 / math.e**2
        return to_b + 2 * math.log(2) + 2 * np.sqrt(variation) - np.log(4 * eta**self.p) / eta, to_b


@inner
def share_of_a(state: Floats) -> float:
    """The probability of playing A this round, or its weight in the mix."""
    log_odds = state[_SCORE]
    if state[_KIND] == _ANYTIME:
        log_odds = state[_ETA] * log_odds + math.log(4.0) + state[_POWER] * math.log(state[_ETA])
    return 1 / (1 + math.exp(min(-log_odds, 700.0)))


@inner
def credit(state: Floats, advantage: float) -> None:
    """Learn from one round in which A lost `advantage` less than B."""
    step = state[_ETA] * advantage
    state[_VARIATION] += advantage * advantage
    if state[_KIND] == _PROD:
        state[_SCORE] += math.log1p(step)
    elif state[_KIND] == _HEDGE:
        state[_SCORE] += step
    else:
        state[_SCORE] += math.log1p(step) / state[_ETA]
        state[_ETA] = min(0.5, 1 / math.sqrt(1 + state[_VARIATION]))
