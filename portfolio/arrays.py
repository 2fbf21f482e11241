"""Names for the kinds of array that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

State = dict[str, NDArray[Any]]
"""All that a running thing remembers: plain numeric arrays, so it can be copied and stored."""
