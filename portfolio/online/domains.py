"""The convex sets that a learner can choose its points from."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from portfolio.arrays import Floats
from portfolio.compiled import inner, kernel
from portfolio.errors import SettingError, require_number
from portfolio.online.learner import MOST_NUMBERS, uniform
from portfolio.online.losses import as_floats
from portfolio.online.simplex import dot, project_to_simplex
from portfolio.online.updates import follow_the_leader

_BOX, _BALL, _SIMPLEX = range(3)


class Domain(ABC):
    """A closed, bounded convex set. Kernels know it by its `kind` and its enclosing box."""

    def __init__(self, kind: int, centre: Floats, diameter: float, low: Any, high: Any) -> None:
        self.kind, self.centre, self.diameter = kind, centre, diameter
        self.dimension = len(centre)
        self.box = np.empty((2, self.dimension))
        self.box[0], self.box[1] = low, high

    def project(self, point: ArrayLike) -> Floats:
        """The nearest point of the domain."""
        nearest = as_floats(point, "a point").copy()
        if nearest.shape != self.centre.shape or not np.isfinite(nearest).all():
            raise SettingError(f"a point must be {self.dimension} finite numbers, not {point!r}")
        _project(self.kind, self.box, nearest)
        return nearest

    @abstractmethod
    def constraints(self, variable: Any) -> list[Any]:
        """What keeps a cvxpy variable inside."""


class Box(Domain):
    """The points between `low` and `high`, each one number or one per dimension."""

    def __init__(self, dimension: int, *, low: ArrayLike = 0.0, high: ArrayLike = 1.0) -> None:
        origin = _origin(dimension)
        lows, highs = as_floats(low, "low"), as_floats(high, "high")
        for name, ends in (("low", lows), ("high", highs)):
            if ends.shape not in ((), origin.shape) or not np.isfinite(ends).all():
                raise SettingError(f"{name} must be one finite number or {dimension}, not {ends}")
        if not (lows < highs).all():
            raise SettingError(f"low must be below high, but they are {lows} and {highs}")
        diameter = float(np.linalg.norm(origin + highs - lows))
        super().__init__(_BOX, origin + (lows + highs) / 2, diameter, lows, highs)

    def constraints(self, variable: Any) -> list[Any]:
        return [variable >= self.box[0], variable <= self.box[1]]


class Ball(Domain):
    """The points within `radius` of the origin."""

    def __init__(self, dimension: int, *, radius: float = 1.0) -> None:
        require_number("radius", radius, above=0)
        super().__init__(_BALL, _origin(dimension), 2.0 * radius, -radius, radius)

    def constraints(self, variable: Any) -> list[Any]:
        import cvxpy

        return [cvxpy.norm(variable) <= self.diameter / 2]


class Simplex(Domain):
    """Non-negative weights that sum to 1."""

    def __init__(self, dimension: int) -> None:
        super().__init__(_SIMPLEX, uniform("dimension", dimension), math.sqrt(2), 0, 1)

    def constraints(self, variable: Any) -> list[Any]:
        return [variable >= 0, variable.sum() == 1]


def _origin(dimension: int) -> Floats:
    require_number("dimension", dimension, at_least=1, at_most=MOST_NUMBERS, whole=True)
    return np.zeros(dimension)


@inner
def project(kind: int, box: Floats, point: Floats) -> None:
    """Move a point, in place, to the nearest one of the domain."""
    if kind == _SIMPLEX:
        project_to_simplex(point)
    elif kind == _BOX:
        for i in range(len(point)):
            point[i] = min(max(point[i], box[0, i]), box[1, i])
    else:
        length = math.sqrt(dot(point, point))
        if length > box[1, 0]:
            for i in range(len(point)):
                point[i] *= box[1, 0] / length


@inner
def minimise(kind: int, box: Floats, curvature: float, pull: Floats, point: Floats) -> None:
    """Set the point to the minimiser of curvature / 2 * |x|^2 - pull . x; ties go to the middle."""
    length = math.sqrt(dot(pull, pull))
    if curvature > 1e-100 * length:  # any flatter, and the free minimiser's square could overflow
        for i in range(len(point)):
            point[i] = pull[i] / curvature
        project(kind, box, point)
    elif kind == _SIMPLEX:
        follow_the_leader(pull, point)
    elif kind == _BOX:
        for i in range(len(point)):
            middle = (box[0, i] + box[1, i]) / 2
            point[i] = box[1, i] if pull[i] > 0 else box[0, i] if pull[i] < 0 else middle
    else:
        for i in range(len(point)):
            point[i] = pull[i] / length * box[1, 0] if length > 0 else 0.0


@kernel
def _project(kind: int, box: Floats, point: Floats) -> None:
    project(kind, box, point)
