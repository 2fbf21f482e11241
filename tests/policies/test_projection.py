import numpy as np
import pytest
from scipy.optimize import linprog

from portfolio.policies.projection import Region, project


def random_case(seed):
    """Overlapping, repeated and pinned groups, about bounds that are often impossible."""
    random = np.random.default_rng(seed)
    assets, count = random.choice([1, 2, 3, 5, 12, 60]), random.integers(0, 9)
    groups = np.vstack([np.ones(assets), random.random((count, assets)) < 0.5])
    if count > 1 and seed % 3 == 0:
        groups[2] = 1 - groups[1]
    centre = random.dirichlet(np.ones(assets))
    centre = np.concatenate([centre, groups @ centre])
    below, above = random.choice([0, 0.01, 0.1, 1], (2, len(centre)), p=[0.1, 0.2, 0.3, 0.4])
    if seed % 2:
        centre = (centre + random.normal(0, 0.03, len(centre))).round(2)
    lower, upper = (centre - below).clip(0, 1), (centre + above).clip(0, 1)
    lower[assets] = upper[assets] = 1
    point = random.dirichlet(np.full(assets, random.choice([0.02, 1])))
    return groups, lower, upper, point


def check(seed):
    """Returns whether the region had any point."""
    groups, lower, upper, point = random_case(seed)
    nearest = np.empty_like(point)
    found = project(Region.of(groups, lower, upper), point, nearest)
    sums = np.vstack([np.eye(len(point)), groups])
    # x is the projection of p if and only if it minimises (x - p) . y over the region.
    slope = nearest - point if found else np.zeros_like(point)
    best = linprog(slope, np.vstack([sums, -sums]), np.concatenate([upper, -lower]))
    assert found == best.success, seed
    if found:
        assert (lower - 1e-12 <= sums @ nearest).all() and (sums @ nearest <= upper + 1e-12).all()
        assert slope @ nearest <= best.fun + 1e-9, seed
    return found


def test_agrees_with_a_linear_program_on_the_answer_and_on_whether_there_is_one():
    assert 250 < sum(check(seed) for seed in range(400)) < 390


@pytest.mark.parametrize(
    ("point", "expected"),
    [([1.0, 0, 0], [0.5, 0.1, 0.4]), ([0.5, 0.5, 0], [0.3, 0.3, 0.4]), ([0.1, 0.2, 0.7],) * 2],
)
def test_worked_cases(point, expected):
    groups = np.array([[1.0, 1, 1], [1, 1, 0]])
    region = Region.of(groups, np.array([0.0, 0, 0, 1, 0]), np.array([0.5, 1, 1, 1, 0.6]))
    nearest = np.empty(3)
    assert project(region, np.array(point), nearest)
    np.testing.assert_allclose(nearest, expected, atol=1e-13)
