"""What a learner or a policy does on a row whose optimisation failed."""

import numpy as np

from portfolio.arrays import Flags, Floats
from portfolio.market.rows import Rows


class FailedSolve(str):
    """The notice of a failure, which also says where it happened, for the result to list."""

    strategy: str
    row: int
    """Of the panel."""


def hold_where_unsolved(strategy: str, rows: Rows, proposals: Floats, solved: Flags) -> Floats:
    """Blank the proposals that failed their check, and tell the user of those that were due."""
    for row in np.flatnonzero(rows.due & ~solved).tolist():
        proposals[row] = 0.0
        notice = FailedSolve(
            f"On {rows.when(row)} {strategy} found no accurate optimum, and held its weights."
        )
        notice.strategy, notice.row = strategy, rows.first + row
        rows.notices.append(notice)
    return proposals
