"""The contract that learners and policies share."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from portfolio.arrays import Floats, State
from portfolio.errors import StrategyError
from portfolio.market.panel import Panel
from portfolio.market.rows import Rows

SUM_TOLERANCE = 1e-5
_DUST = 1e-9  # an optimiser's zero can come out this far below 0


@dataclass(frozen=True, eq=False)
class Setup:
    """What a strategy is told when it starts. Arrays follow the order of `assets`."""

    assets: tuple[str, ...]
    weights: Floats
    """Where to start: the benchmark's first weights, or uniform for the benchmark itself."""
    costs: Floats
    """As fractions of the amount traded."""
    lag: int = 0
    future: Rows | None = None
    """Every row of the run, given only to a strategy that declares `sees_future`."""


class Strategy(ABC):
    """Immutable settings, usually a frozen dataclass. All that changes lives in a state."""

    name: ClassVar[str] = "custom"

    @property
    def own_schedule(self) -> bool:
        """Whether it picks its own rows to trade on, whatever `rebalance` says."""
        return False

    @property
    def sees_future(self) -> bool:
        """Whether it is a hindsight baseline, which no one could have followed."""
        return False

    @property
    def may_name_cash(self) -> bool:
        """Whether it can ask for CASH without listing it in `named_assets`."""
        return False

    def named_assets(self) -> Collection[str]:
        """The assets that its settings mention, each of which must exist."""
        return ()

    def first_row(self, panel: Panel) -> int:
        """The earliest row on which a backtest can start with this as its benchmark."""
        return 0

    def start(self, setup: Setup) -> State:
        """The state before any row."""
        return {}

    @abstractmethod
    def advance(self, state: State, rows: Rows) -> Floats:
        """See a block of rows, update the state, and return a new table of proposals for them.

        A proposal is non-negative and sums to 1, or is all zeros to hold. The engine spreads it
        over the assets that can be traded. However the rows are cut into blocks, the proposals
        must be the same.
        """


def checked_weights(weights: Floats, assets: Sequence[str], source: str) -> Floats:
    """Weights that sum to 1 or 100, scaled to sum to 1. `source` opens the message otherwise."""
    total = weights.sum()
    if not (np.isfinite(total) and weights.min(initial=0) >= -_DUST):
        i = int(np.argmin(np.isfinite(weights) & (weights >= -_DUST)))
        if np.isfinite(weights[i]):
            raise StrategyError(
                f"{source}: {assets[i]} has the weight {weights[i]:g}, a short position; "
                "accounts are long-only"
            )
        value = "NaN" if np.isnan(weights[i]) else weights[i]
        raise StrategyError(f"{source}: the weight of {assets[i]} is {value}")
    if min(abs(total - 1), abs(total / 100 - 1)) > SUM_TOLERANCE:
        over = total > 100 or 1 < total < 10
        advice = "leverage is not supported" if over else "to hold the rest, name CASH"
        raise StrategyError(f"{source}: the weights sum to {total:.10g}, not 1 or 100; {advice}")
    scaled: Floats = np.maximum(weights, 0) / total
    return scaled
