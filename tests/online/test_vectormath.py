import numpy as np

from portfolio.compiled import kernel
from portfolio.online.vectormath import exp_of_negative, log_of_positive

EPSILON = np.finfo(float).eps


@kernel
def exps(values):
    for i in range(len(values)):
        values[i] = exp_of_negative(values[i])
    return values


@kernel
def logs(values):
    for i in range(len(values)):
        values[i] = log_of_positive(values[i])
    return values


def test_exp_is_as_accurate_as_its_argument():
    x = -np.concatenate([np.geomspace(1e-20, 500, 50_000), np.linspace(0, 500, 50_000)])
    assert np.all(abs(exps(x.copy()) / np.exp(x) - 1) <= (4 - x) * EPSILON)


def test_exp_is_exact_at_its_ends():
    assert exps(np.array([0.0, -0.0, -750, -1e300, -np.inf])).tolist() == [1, 1, 0, 0, 0]


def test_log_is_good_to_a_few_units_in_the_last_place():
    near_one = 1 + np.outer([-1, 1], np.geomspace(1e-16, 0.5, 20_000)).ravel()
    x = np.concatenate([np.geomspace(1e-307, 1e308, 50_000), near_one, [1.0]])
    np.testing.assert_allclose(logs(x.copy()), np.log(x), rtol=4 * EPSILON)
