"""exp and log in plain arithmetic, good to 13 digits or more.

A call to the C library's versions stops a loop from using vector instructions, which makes
exponential weights over hundreds of experts several times slower.
"""

import math

import numpy as np

from portfolio.compiled import inner

_LN2 = math.log(2)
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@inner
def exp_of_negative(x: float) -> float:
    """exp(x) for x <= 0; exactly 0 below -600."""
    twos = np.floor(max(x, -600.0) * (1 / _LN2) + 0.5)
    rest = x - twos * _LN2
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    scale: float = np.int64((np.int32(twos) + 1023) << 52).view(np.float64)
    return series * scale if x >= -600.0 else 0.0


@inner
def log_of_positive(x: float) -> float:
    """ln(x) for finite x >= 1e-307."""
    bits = np.float64(x).view(np.int64)
    twos = (bits - _ROOT_HALF_BITS) >> 52
    near_one = np.int64(bits - (twos << 52)).view(np.float64)
    ratio = (near_one - 1) / (near_one + 1)
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    logarithm: float = series * ratio + np.int32(twos) * _LN2
    return logarithm
