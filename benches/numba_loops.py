"""The loops that `programs.py` races, as someone who wants speed and accepts moving bits would write them."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numba
import numpy
from numpy.typing import NDArray

Array = NDArray[numpy.float64]
Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# Numba's own annotations do not cover what is used here.
untyped_numba: Any = numba
prange: Callable[[int], range] = untyped_numba.prange
THREADS: int = untyped_numba.get_num_threads()


def parallel(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    compiled: Callable[Parameters, Result] = untyped_numba.njit(function, parallel=True, fastmath=True)
    return compiled


def serial(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Each tick of a recurrence needs the one before, and fast-math would change what it computes."""
    compiled: Callable[Parameters, Result] = untyped_numba.njit(function)
    return compiled


@parallel
def total(x: Array) -> float:
    result = 0.0
    for row in prange(len(x)):
        result += x[row]
    return result


@parallel
def variance(x: Array, w: Array) -> float:
    weight = moment = spread = 0.0
    for row in prange(len(x)):
        weight += w[row]
        moment += w[row] * x[row]
    centre = moment / weight
    for row in prange(len(x)):
        spread += w[row] * (x[row] - centre) * (x[row] - centre)
    return spread / weight


@parallel
def skew(x: Array, w: Array) -> float:
    weight = moment = second = third = 0.0
    for row in prange(len(x)):
        weight += w[row]
        moment += w[row] * x[row]
    centre = moment / weight
    for row in prange(len(x)):
        gap = x[row] - centre
        second += w[row] * gap * gap
        third += w[row] * gap * gap * gap
    return float(third / weight / (second / weight) ** 1.5)


@parallel
def huber_loss(x: Array, w: Array) -> float:
    result = 0.0
    for row in prange(len(x)):
        gap = abs(x[row] - w[row])
        result += 0.5 * gap * gap if gap < 1.5 else 1.5 * (gap - 0.75)
    return result


@parallel
def polynomial(x: Array, w: Array) -> float:
    result = 0.0
    for row in prange(len(x)):
        at = x[row]
        result += w[row] * ((((0.01 * at + 0.2) * at - 0.3) * at + 0.4) * at + 5) / (1 + at * at)
    return result


@parallel
def sum_by_key(x: Array, keys: NDArray[numpy.int64], groups: int) -> Array:
    tables = numpy.zeros((THREADS, groups))
    for thread in prange(THREADS):
        for row in range(len(x) * thread // THREADS, len(x) * (thread + 1) // THREADS):
            tables[thread, keys[row]] += x[row]
    totals: Array = tables.sum(axis=0)
    return totals


@parallel
def squares_by_key(x: Array, w: Array, keys: NDArray[numpy.int64], groups: int) -> Array:
    tables = numpy.zeros((THREADS, groups))
    for thread in prange(THREADS):
        for row in range(len(x) * thread // THREADS, len(x) * (thread + 1) // THREADS):
            tables[thread, keys[row]] += w[row] * (x[row] - 1) * (x[row] - 1)
    totals: Array = tables.sum(axis=0)
    return totals


@parallel
def stencil(start: Array, steps: int) -> Array:
    old = numpy.zeros(len(start) + 2)
    new = numpy.zeros(len(start) + 2)
    old[1:-1] = start
    for _ in range(steps):
        for row in prange(len(start)):
            new[row + 1] = old[row + 1] + 0.25 * (old[row] - 2 * old[row + 1] + old[row + 2])
        old, new = new, old
    return old[1:-1]


@serial
def spring(ticks: int) -> float:
    position, speed = 1.0, 0.0
    for _ in range(ticks):
        position, speed = position + 0.001 * speed, speed - 0.001 * position
    return position


@serial
def predator_and_prey(ticks: int) -> float:
    prey, predators = 1.0, 0.5
    for _ in range(ticks):
        meetings = prey * predators
        prey, predators = prey + 1e-5 * (prey - meetings), predators + 1e-5 * (meetings - predators)
    return prey


@serial
def series(ticks: int) -> float:
    result, sign = 0.0, 1.0
    for tick in range(ticks):
        result, sign = result + sign / (2 * tick + 1), -sign
    return result
