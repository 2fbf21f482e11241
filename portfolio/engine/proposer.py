"""A strategy in its seat as benchmark or learner: its schedule, its lag and its checks."""

from dataclasses import dataclass, replace

import numpy as np

from portfolio.arrays import Flags, Floats, State
from portfolio.compiled import in_place_kernel
from portfolio.engine.schedule import no_period_yet, period_starts
from portfolio.errors import StrategyError
from portfolio.market.rows import Rows
from portfolio.strategy import SUM_TOLERANCE, Setup, Strategy, checked_weights


@dataclass(eq=False)
class Proposer:
    """A running strategy. It sees the panel's first `width` assets: all, or all but added cash."""

    role: str
    strategy: Strategy
    schedule: str
    width: int
    state: State
    """The strategy's own."""
    timing: State
    """The schedule's last period, and the proposals that are still within their lag."""

    @classmethod
    def start(
        cls, role: str, strategy: Strategy, schedule: str, setup: Setup, assets: int
    ) -> "Proposer":
        timing: State = {"period": no_period_yet(), "queue": np.zeros((setup.lag, assets))}
        schedule = "daily" if strategy.own_schedule else schedule
        return cls(role, strategy, schedule, len(setup.assets), strategy.start(setup), timing)

    def due(self, rows: Rows, can_trade: Flags) -> Flags:
        """The rows whose proposals count."""
        return period_starts(self.timing["period"], self.schedule, rows.dates, can_trade)

    def propose(self, rows: Rows, due: Flags) -> Floats:
        """Show the strategy these rows; return its checked proposals, with zeros where not due."""
        shown = replace(rows.narrowed(self.width), due=due)
        proposals = np.require(self.strategy.advance(self.state, shown), float, ["C", "W"])
        if proposals.shape != shown.relatives.shape:
            raise StrategyError(
                f"the {self.role} must propose a table of shape {shown.relatives.shape}, "
                f"not {proposals.shape}"
            )
        row = _keep_due(proposals, due)
        if row >= 0:
            source = f"the {self.role} on {rows.when(row)}"
            checked_weights(proposals[row], shown.assets, source)
            raise StrategyError(f"{source}: a Strategy's proposals must sum to 1, not 100")
        hidden = rows.relatives.shape[1] - self.width
        return np.hstack([proposals, np.zeros((len(rows), hidden))]) if hidden else proposals

    def delay(self, proposals: Floats) -> Floats:
        """Put proposals in the queue, and take out those that reach the market on these rows."""
        if not len(self.timing["queue"]):
            return proposals
        queue = np.concatenate([self.timing["queue"], proposals])
        self.timing["queue"] = queue[len(proposals) :]
        return queue[: len(proposals)]


@in_place_kernel
def _keep_due(proposals: Floats, due: Flags) -> int:
    """Blank the proposals that are not due; return the first invalid row of the rest, or -1."""
    for t in range(len(proposals)):
        total, shorts = 0.0, 0
        if due[t]:
            for i in range(proposals.shape[1]):
                total += proposals[t, i]
                shorts += proposals[t, i] < 0
        else:
            for i in range(proposals.shape[1]):
                proposals[t, i] = 0.0
        if shorts or not (total == 0 or abs(total - 1) <= SUM_TOLERANCE):
            return t
    return -1
