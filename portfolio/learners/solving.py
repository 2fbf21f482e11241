"""What a learner does on a row whose optimisation failed."""

import numpy as np

from portfolio.arrays import Flags, Floats
from portfolio.market.rows import Rows


def hold_where_unsolved(learner: str, rows: Rows, proposals: Floats, solved: Flags) -> Floats:
    """Blank the proposals that failed their check, and tell the user of those that were due."""
    for row in np.flatnonzero(rows.due & ~solved).tolist():
        proposals[row] = 0.0
        rows.notices.append(
            f"On {rows.when(row)} {learner} found no accurate optimum, and held its weights."
        )
    return proposals
