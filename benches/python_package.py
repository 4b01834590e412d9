#!/usr/bin/env python3
"""Times the Python package beside NumPy, checks the answers, and prints a Markdown table.

It runs on Linux, with a release build of the package, pandas and threadpoolctl. Unset OPENBLAS_CORETYPE and
OPENBLAS_L2_SIZE for it, so that OpenBLAS picks its own best kernel.
"""

import argparse
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lanekeeper as lk
import numpy
from matrices import SETTLING_SECONDS, SQUARE_SIDE, Array, describe_machine

SHORT_LENGTH = 100
LONG_LENGTH = 20_000_000
DAYS = 2500
ASSETS = 50
RISK_REPORT = Path(__file__).parents[1] / "examples" / "risk_report.lane"
RISK_FIGURES = ("volatility", "var", "shortfall")
TOTAL = """package bench
func total(x Column) replay Float {
    return sum(x)
}
"""
# This is the largest error, as a fraction of the largest element of NumPy's answer.
TOLERANCE = 1e-9


@dataclass
class Work:
    name: str
    shape: tuple[int, ...]
    ours: Callable[[], Any]
    peer_name: str
    peer: Callable[[], Any]
    # One call may be too short to time, so a run makes this many.
    calls: int = 1


def risk_in_numpy(returns: Array, weights: Array) -> list[float]:
    centred = returns - returns.mean(axis=0)
    covariance = centred.T @ centred / (len(returns) - 1)
    loss = -(returns @ weights)
    var = numpy.quantile(loss, 0.95)
    return [numpy.sqrt(weights @ (covariance @ weights)), var, loss[loss >= var].mean()]


def works(scale: float) -> Iterator[Work]:
    """Gives each large input `scale` times its usual number of elements."""
    draw = numpy.random.default_rng(1)
    short_calls = max(1, round(20_000 * scale))
    short = draw.normal(size=SHORT_LENGTH)
    yield Work("`lk.sum`", short.shape, lambda: lk.sum(short), "`np.sum`", lambda: numpy.sum(short), short_calls)

    long = draw.normal(size=max(1, round(LONG_LENGTH * scale)))
    yield Work("`lk.sum`", long.shape, lambda: lk.sum(long), "`np.sum`", lambda: numpy.sum(long))

    side = max(2, round(SQUARE_SIDE * scale**0.5))
    a, b = draw.normal(size=(2, side, side))
    yield Work("`lk.matmul`", a.shape, lambda: lk.matmul(a, b), "`@`", lambda: a @ b)

    total = lk.compile(TOTAL).total
    yield Work("a loaded sum", short.shape, lambda: total(short), "`np.sum`", lambda: numpy.sum(short), short_calls)

    report = lk.load(RISK_REPORT).report
    returns = draw.normal(scale=0.01, size=(max(2, round(DAYS * scale)), ASSETS))
    weights = draw.dirichlet(numpy.ones(ASSETS))

    def risk() -> list[Any]:
        outputs = report(returns, weights)
        return [outputs[name] for name in RISK_FIGURES]

    calls = max(1, round(100 * scale))
    yield Work("the risk report", returns.shape, risk, "NumPy", lambda: risk_in_numpy(returns, weights), calls)


def check_answer(work: Work) -> None:
    found = numpy.asarray(work.ours())
    expected = numpy.asarray(work.peer())
    limit = TOLERANCE * numpy.abs(expected).max()
    if found.shape != expected.shape or not numpy.allclose(found, expected, rtol=0, atol=limit):
        sys.exit(f"error: {work.name} and {work.peer_name} disagree")


def race(work: Work, runs: int) -> list[str]:
    """Returns the cells of a row. The two sides take turns, so that a busy machine slows them alike."""
    check_answer(work)
    our_times = []
    peer_times = []
    for _ in range(runs):
        time.sleep(SETTLING_SECONDS)
        our_times.append(timeit.timeit(work.ours, number=work.calls) / work.calls * 1e6)
        peer_times.append(timeit.timeit(work.peer, number=work.calls) / work.calls * 1e6)
    return [
        work.name,
        " × ".join(f"{extent:,}" for extent in work.shape),
        f"{min(our_times):,.1f}",
        work.peer_name,
        f"{min(peer_times):,.1f}",
        f"{min(our_times) / min(peer_times):.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the large inputs, and the number of calls")
    parser.add_argument("--runs", type=int, default=7, help="how often to do each work; the best counts")
    arguments = parser.parse_args()
    if arguments.scale <= 0 or arguments.runs < 1:
        parser.error("--scale and --runs must be positive")

    print(describe_machine(), end="\n\n")
    print("| work | size | µs | beside | µs | ratio |")
    print("|---|--:|--:|---|--:|--:|")
    for work in works(arguments.scale):
        print("|", " | ".join(race(work, arguments.runs)), "|", flush=True)


if __name__ == "__main__":
    main()
