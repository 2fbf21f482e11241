"""The nearest-neighbour strategy: one of the paper's experts, with a fixed number of neighbours.

Györfi, Udina and Walk, "Nonparametric nearest neighbor based empirical portfolio selection
strategies", Statistics & Decisions 2008.
"""

from dataclasses import dataclass

from portfolio.arrays import Floats, Ints
from portfolio.compiled import inner
from portfolio.errors import require_number
from portfolio.learners.patterns import PatternMatcher


@inner
def _nearest(
    products: Floats, sums: Floats, squares: Floats, cells: int, neighbours: float, chosen: Ints
) -> int:
    wanted, latest = int(neighbours), len(products) - 1
    if latest < wanted:
        return 0
    distance = products  # squared, and less the latest window's own squares
    for k in range(latest):
        distance[k] = squares[k] - 2 * products[k]
    # An insertion sort of the nearest so far. Going back in time, ties go to the later window.
    count = 0
    for k in range(latest - 1, -1, -1):
        if count < wanted or distance[k] < distance[chosen[count - 1]]:
            count = min(count + 1, wanted)
            place = count - 1
            while place > 0 and distance[k] < distance[chosen[place - 1]]:
                chosen[place] = chosen[place - 1]
                place -= 1
            chosen[place] = k
    return count


@dataclass(frozen=True)
class BNN(PatternMatcher):
    """Hold what grew fastest after the past windows that are nearest to the latest one.

    window: how many rows of returns are compared.
    neighbours: how many past windows are used.
    history: how many of the latest rows it remembers.

    >>> import pandas as pd, portfolio as pf
    >>> prices = pd.DataFrame({"FLAT": 1.0, "SEESAW": [1, 2] * 20 + [1]})
    >>> print(pf.backtest(prices, learner=pf.BNN(2, neighbours=3)).wealth.learner.iloc[-1].round(2))
    120256.97
    """

    name = "bnn"
    choose = _nearest
    window: int = 5
    neighbours: int = 10
    history: int = 10_000

    def __post_init__(self) -> None:
        super().__post_init__()
        most = min(1000, self.history - self.window)
        require_number("neighbours", self.neighbours, at_least=1, at_most=most, whole=True)

    @property
    def threshold(self) -> float:
        return float(self.neighbours)
