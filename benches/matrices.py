#!/usr/bin/env python3
"""Times matrix work and order statistics beside NumPy and pandas, checks the answers, and prints a Markdown table.

It runs on Linux, with NumPy, pandas and threadpoolctl. Unset OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE for it, so that
OpenBLAS picks its own best kernel.
"""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy
import pandas  # type: ignore[import-untyped]
import threadpoolctl  # type: ignore[import-untyped]
from numpy.typing import NDArray

Array = NDArray[numpy.float64]

SQUARE_SIDE = 1500
TALL_ROWS = 400_000
TALL_WIDTH = 50
COLUMN_ROWS = 5_000_000
WINDOW = 20
SMOOTHING = 0.06
# OpenBLAS's idle threads spin for about a tenth of a second, and would take cores from whatever runs next.
SETTLING_SECONDS = 0.15

# A child's peak memory starts at its parent's, so a small process stands between this one and `lane`.
PRINT_PEAK_KIBIBYTES = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass
class Work:
    name: str
    # The inputs that both sides read. The peer takes them in this order.
    inputs: list[str]
    body: str
    peer_name: str
    peer: Callable[..., object]
    # The largest error, as a fraction of the largest element of the peer's answer.
    tolerance: float = 1e-9


def softmax(m: Array) -> Array:
    weights: Array = m - m.max(axis=1, keepdims=True)
    numpy.exp(weights, out=weights)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


WORKS = [
    Work("`a @ b`", ["a", "b"], "replay y := a @ b", "OpenBLAS", lambda a, b: a @ b),
    Work("`a @ b`, as a tree", ["a", "b"], "y := matmul(a, b, order: tree)", "OpenBLAS", lambda a, b: a @ b),
    Work("`a @ b`, left to right", ["a", "b"], "y := matmul(a, b, order: oracle)", "OpenBLAS", lambda a, b: a @ b),
    Work("`transpose(m) @ m`", ["m"], "replay y := transpose(m) @ m", "OpenBLAS", lambda m: m.T @ m),
    Work("`m @ v`", ["m", "v"], "replay y := m @ v", "OpenBLAS", lambda m, v: m @ v),
    Work("`transpose(m) @ u`", ["m", "u"], "replay y := transpose(m) @ u", "OpenBLAS", lambda m, u: m.T @ u),
    Work("solve", ["a", "c"], "y := solve(a, c)", "OpenBLAS", numpy.linalg.solve, tolerance=1e-6),
    Work("column sums", ["m"], "replay y := sum(m)", "NumPy", lambda m: m.sum(axis=0)),
    Work("row sums", ["m"], "replay y := sum(m, axis: 1)", "NumPy", lambda m: m.sum(axis=1)),
    Work(
        "softmax of rows",
        ["m"],
        "e := exp(m - max(m, axis: 1))\n    replay y := e / sum(e, axis: 1)",
        "NumPy",
        softmax,
    ),
    Work("quantile", ["x"], "y := quantile(x, at: 0.95)", "NumPy", lambda x: numpy.quantile(x, 0.95)),
    Work("argsort", ["x"], "y := argsort(x)", "NumPy, stable", lambda x: x.argsort(kind="stable"), tolerance=0),
    Work(
        "rolling mean",
        ["x"],
        f"replay y := mean(windows(x, width: {WINDOW}), axis: 1)",
        "pandas",
        lambda x: pandas.Series(x, copy=False).rolling(WINDOW).mean(),
    ),
    Work(
        "exponential moving average",
        ["x"],
        f"y := accumulate(x, from: x[0], with: (level, row) => level + {SMOOTHING} * (row - level))",
        "pandas",
        lambda x: pandas.Series(x, copy=False).ewm(alpha=SMOOTHING, adjust=False).mean(),
    ),
]


def input_shapes(scale: float) -> dict[str, tuple[int, ...]]:
    """Gives each large input `scale` times its usual number of elements."""
    side = max(2, round(SQUARE_SIDE * scale**0.5))
    tall_rows = max(2, round(TALL_ROWS * scale))
    return {
        "a": (side, side),
        "b": (side, side),
        "c": (side,),
        "m": (tall_rows, TALL_WIDTH),
        "u": (tall_rows,),
        "v": (TALL_WIDTH,),
        "x": (max(WINDOW, round(COLUMN_ROWS * scale)),),
    }


def run(command: list[str | Path]) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"error: a run of lane failed:\n{done.stdout}{done.stderr}")
    return done


def write_program(binary: str, work: Work, folder: Path) -> Path:
    """Comparing a checksum maps a file's pages, so the work then finds its data in memory, as the peer does."""
    lines = ["package bench", "func main() Matrix {"]
    for name in work.inputs:
        lines.append(f'    {name} := source(file: "{name}.npy")')
        lines.append(f"    exact _{name} := len({name})")
    lines += [f"    {work.body}", "    return y", "}"]
    path = folder / "bench.lane"
    path.write_text("\n".join(lines) + "\n")
    run([binary, "bless", path])
    return path


def compute_milliseconds(timings: str) -> float:
    found = re.search(r"([\d.]+) ms +compute", timings)
    if found is None:
        sys.exit(f"error: these timings have no `compute` line:\n{timings}")
    return float(found[1])


def check_answer(work: Work, ours: Array, theirs: object) -> None:
    expected = numpy.asarray(theirs, dtype=numpy.float64).squeeze()
    found = ours.squeeze()
    limit = work.tolerance * numpy.nanmax(numpy.abs(expected))
    if found.shape != expected.shape or not numpy.allclose(found, expected, rtol=0, atol=limit, equal_nan=True):
        sys.exit(f"error: lane and {work.peer_name} disagree on {work.name}")


def race(binary: str, work: Work, inputs: list[Array], folder: Path, runs: int) -> list[str]:
    """Returns the cells of a row. The two sides take turns, so that a busy machine slows them alike."""
    result = folder / "result.npy"
    command: list[str | Path] = [binary, "run", write_program(binary, work, folder), "--output", result]
    our_times = []
    peer_times = []
    for _ in range(runs):
        time.sleep(SETTLING_SECONDS)
        our_times.append(compute_milliseconds(run([*command, "--timings"]).stderr))
        start = time.perf_counter()
        answer = work.peer(*inputs)
        peer_times.append((time.perf_counter() - start) * 1e3)
        check_answer(work, numpy.load(result), answer)
    peak_kibibytes = int(run([sys.executable, "-S", "-c", PRINT_PEAK_KIBIBYTES, *command]).stdout)
    data_bytes = sum(array.nbytes for array in inputs) + result.stat().st_size
    return [
        work.name,
        " × ".join(f"{extent:,}" for extent in inputs[0].shape),
        f"{min(our_times):.1f}",
        work.peer_name,
        f"{min(peer_times):.1f}",
        f"{min(our_times) / min(peer_times):.2f}",
        f"{peak_kibibytes / 2**10:,.0f}",
        f"{data_bytes / 2**20:,.0f}",
    ]


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    parts = [
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores",
        f"NumPy {numpy.__version__}",
        f"pandas {pandas.__version__}",
    ]
    libraries = [pool for pool in threadpoolctl.threadpool_info() if pool["internal_api"] == "openblas"]
    if not libraries:
        parts.append("this NumPy does not use OpenBLAS, so the rows that name it time another library")
    for pool in libraries:
        parts.append(f"OpenBLAS {pool['version']}, {pool['architecture']} kernel, {pool['num_threads']} threads")
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        if name in os.environ:
            parts.append(f"{name} is set, which may slow OpenBLAS")
    return "; ".join(parts) + "."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lane", help="the binary to time, such as target/release/lane")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of elements in the inputs")
    parser.add_argument("--runs", type=int, default=7, help="how often to do each work; the best counts")
    parser.add_argument("--only", default="", help="does only the works whose name contains this")
    arguments = parser.parse_args()
    works = [work for work in WORKS if arguments.only in work.name]
    if not works:
        parser.error(f"no work has {arguments.only!r} in its name")
    if arguments.scale <= 0 or arguments.runs < 1:
        parser.error("--scale and --runs must be positive")

    print(describe_machine(), end="\n\n")
    print("| work | size | ms | beside | ms | ratio | peak memory, MiB | inputs and result, MiB |")
    print("|---|--:|--:|---|--:|--:|--:|--:|")
    shapes = input_shapes(arguments.scale)
    for work in works:
        draw = numpy.random.default_rng(1)
        inputs = [draw.normal(size=shapes[name]) for name in work.inputs]
        with tempfile.TemporaryDirectory() as folder:
            for name, array in zip(work.inputs, inputs, strict=True):
                numpy.save(Path(folder) / f"{name}.npy", array)
            cells = race(arguments.lane, work, inputs, Path(folder), arguments.runs)
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
