#!/usr/bin/env python3
"""Times whole pinned programs beside the fastest unpinned code, and their emitted C beside the engine.

It checks every answer and prints a Markdown table. It runs on Linux, with NumPy, SciPy, Numba and a C compiler that
has OpenMP.
"""

import argparse
import ctypes
import re
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numba_loops as loops
import numpy
import scipy.sparse  # type: ignore[import-untyped]
from matrices import Array, compute_milliseconds, describe_machine, run

ROWS = 20_000_000
FEW_GROUPS = 1000
MANY_GROUPS = 4_000_000
STENCIL_ROWS = 500_000
STENCIL_STEPS = 200
SPARSE_ROWS = 250_000
ENTRIES_IN_A_ROW = 5
PRODUCTS = 50
TICKS = 5_000_000
# The idle threads of the contender before may still be spinning.
SETTLING_SECONDS = 0.05
C_FLAGS = ["-O3", "-march=native", "-fopenmp"]

CENTRE = "replay weight := sum(w)\nreplay gap := x - sum(w * x) / weight\n"


@dataclass
class Work:
    name: str
    # It binds `y`, and reads the inputs by their names.
    body: str
    inputs: dict[str, Array]
    peer_name: str
    peer: Callable[[], object]


def fused_works(x: Array, w: Array) -> list[Work]:
    both = {"x": x, "w": w}
    variance = CENTRE + "replay y := sum(w * gap * gap) / weight"
    skew = CENTRE + "replay y := sum(w * gap * gap * gap) / weight / pow(sum(w * gap * gap) / weight, 1.5)"
    loss = "choose(when: gap < 1.5, then: 0.5 * gap * gap, else: 1.5 * (gap - 0.75))"
    huber = f"gap := abs(x - w)\nreplay y := sum({loss})"
    ratio = "replay y := sum(w * ((((0.01 * x + 0.2) * x - 0.3) * x + 0.4) * x + 5) / (1 + x * x))"
    return [
        Work("free sum", "y := sum(x)", {"x": x}, "Numba", lambda: loops.total(x)),
        Work("weighted variance", variance, both, "Numba", lambda: loops.variance(x, w)),
        Work("weighted skew", skew, both, "Numba", lambda: loops.skew(x, w)),
        Work("Huber loss", huber, both, "Numba", lambda: loops.huber_loss(x, w)),
        Work("a ratio of polynomials", ratio, both, "Numba", lambda: loops.polynomial(x, w)),
    ]


def elementary_works(x: Array, w: Array) -> list[Work]:
    peers: dict[str, Callable[[], Array]] = {
        "w * log(1 + exp(x))": lambda: w * numpy.log(1 + numpy.exp(x)),
        "w * tanh(x)": lambda: w * numpy.tanh(x),
        "sin(x) * cos(w)": lambda: numpy.sin(x) * numpy.cos(w),
    }

    def work(terms: str) -> Work:
        body = f"replay y := sum({terms})"
        return Work(f"`sum({terms})`", body, {"x": x, "w": w}, "NumPy", lambda: peers[terms]().sum())

    return [work(terms) for terms in peers]


def keyed_works(x: Array, w: Array, many_groups: int, draw: numpy.random.Generator) -> list[Work]:
    few = draw.integers(FEW_GROUPS, size=len(x))
    many = draw.integers(many_groups, size=len(x))
    few_as_floats = few.astype(numpy.float64)
    return [
        Work(
            f"sum by {FEW_GROUPS:,} keys",
            f"replay y := sum_by(x, key: k, groups: {FEW_GROUPS})",
            {"x": x, "k": few_as_floats},
            "Numba",
            lambda: loops.sum_by_key(x, few, FEW_GROUPS),
        ),
        Work(
            f"weighted squares by {FEW_GROUPS:,} keys",
            f"replay y := sum_by(w * (x - 1) * (x - 1), key: k, groups: {FEW_GROUPS})",
            {"x": x, "w": w, "k": few_as_floats},
            "Numba",
            lambda: loops.squares_by_key(x, w, few, FEW_GROUPS),
        ),
        Work(
            f"sum by {many_groups:,} keys",
            f"replay y := sum_by(x, key: k, groups: {many_groups})",
            {"x": x, "k": many.astype(numpy.float64)},
            "Numba",
            lambda: loops.sum_by_key(x, many, many_groups),
        ),
    ]


def stencil_work(start: Array) -> Work:
    step = "u + 0.25 * (shift(u, by: -1, fill: 0) - 2 * u + shift(u, by: 1, fill: 0))"
    body = f"replay y := iterate(times: {STENCIL_STEPS}, from: start, with: (u, _tick) => {step})"
    return Work("stencil", body, {"start": start}, "Numba", lambda: loops.stencil(start, STENCIL_STEPS))


def sparse_work(name: str, i: Array, j: Array, draw: numpy.random.Generator) -> Work:
    rows = len(i) // ENTRIES_IN_A_ROW
    a = draw.random(len(i)) * 2 / ENTRIES_IN_A_ROW
    start = draw.random(rows)
    matrix = scipy.sparse.csr_array((a, (i.astype(numpy.int32), j.astype(numpy.int32))), shape=(rows, rows))

    def products() -> Array:
        column = start
        for _ in range(PRODUCTS):
            column = matrix @ column
        return column

    step = f"sum_by(a * gather(c, at: j), key: i, groups: {rows})"
    body = f"replay y := iterate(times: {PRODUCTS}, from: start, with: (c, _tick) => {step})"
    return Work(name, body, {"a": a, "i": i, "j": j, "start": start}, "SciPy", products)


def sparse_works(rows: int, draw: numpy.random.Generator) -> list[Work]:
    i = numpy.repeat(numpy.arange(rows, dtype=numpy.float64), ENTRIES_IN_A_ROW)
    scattered = draw.integers(rows, size=len(i)).astype(numpy.float64)
    banded = (i + numpy.tile(numpy.arange(ENTRIES_IN_A_ROW), rows)) % rows
    return [
        sparse_work("sparse products", i, scattered, draw),
        sparse_work("sparse products, banded", i, banded, draw),
        sparse_work("sparse products, entries shuffled", draw.permutation(i), scattered, draw),
    ]


def scalar_works(ticks: int) -> list[Work]:
    def work(name: str, seed: str, step: str, peer: Callable[[int], float]) -> Work:
        body = f"replay y := iterate(times: {ticks}, from: {seed}, with: (s, tick) => {step}).a"
        return Work(f"two scalars: {name}", body, {}, "Numba", lambda: peer(ticks))

    hunt = "{a: s.a + 1e-5 * (s.a - s.a * s.b), b: s.b + 1e-5 * (s.a * s.b - s.b)}"
    return [
        work("a spring", "{a: 1, b: 0}", "{a: s.a + 0.001 * s.b, b: s.b - 0.001 * s.a}", loops.spring),
        work("predator and prey", "{a: 1, b: 0.5}", hunt, loops.predator_and_prey),
        work("a series", "{a: 0, b: 1}", "{a: s.a + s.b / (2 * tick + 1), b: -s.b}", loops.series),
    ]


def all_works(scale: float) -> list[Work]:
    def scaled(size: int) -> int:
        return max(ENTRIES_IN_A_ROW, round(size * scale))

    draw = numpy.random.default_rng(1)
    x = draw.gamma(2, size=scaled(ROWS)) - 1
    w = draw.random(scaled(ROWS))
    return [
        *fused_works(x, w),
        *elementary_works(x, w),
        *keyed_works(x, w, scaled(MANY_GROUPS), draw),
        stencil_work(draw.random(scaled(STENCIL_ROWS))),
        *sparse_works(scaled(SPARSE_ROWS), draw),
        *scalar_works(scaled(TICKS)),
    ]


# A contender does the work once, and returns its milliseconds and its answer.
Contender = Callable[[], tuple[float, object]]


def timed(compute: Callable[[], object]) -> Contender:
    def contender() -> tuple[float, object]:
        start = time.perf_counter()
        answer = compute()
        return (time.perf_counter() - start) * 1e3, answer

    return contender


def write_program(binary: str, work: Work, folder: Path) -> Path:
    """Comparing a checksum maps a file's pages, so the work then finds its data in memory, as the peer does."""
    lines = ["package bench", "func main() Column[Float] {"]
    for name, column in work.inputs.items():
        numpy.save(folder / f"{name}.npy", column)
        lines += [f'{name} := source(file: "{name}.npy")', f"exact _{name} := len({name})"]
    path = folder / "bench.lane"
    path.write_text("\n".join([*lines, work.body, "return y", "}\n"]))
    if work.inputs:
        run([binary, "bless", path])
    return path


def engine(binary: str, program: Path, options: list[str]) -> Contender:
    def contender() -> tuple[float, object]:
        result = program.with_name("result.npy")
        timings = run([binary, "run", program, "--output", result, "--timings", *options]).stderr
        return compute_milliseconds(timings), numpy.load(result)

    return contender


def emitted_c(binary: str, work: Work, program: Path, result_rows: int) -> Contender:
    """The C checks no checksum, which the engine's time also leaves out."""
    plain = program.with_name("plain.lane")
    plain.write_text(re.sub(r"@bless\(.*?\)", "@bless", program.read_text()))
    source = program.with_suffix(".c")
    library = program.with_suffix(".so")
    run([binary, "lower", plain, "--emit", "c", "-o", source])
    run(["cc", *C_FLAGS, "-shared", "-fPIC", source, "-o", library, "-lm"])
    function = ctypes.CDLL(str(library)).lane_bench_main
    arguments: list[object] = []
    for column in work.inputs.values():
        arguments += [ctypes.c_void_p(column.ctypes.data), ctypes.c_size_t(len(column))]

    def call() -> Array:
        result = numpy.empty(result_rows)
        status = function(*arguments, ctypes.c_void_p(result.ctypes.data), ctypes.byref(ctypes.c_size_t(result_rows)))
        if status != 0:
            sys.exit(f"error: the C of {work.name} returned {status}")
        return result

    return timed(call)


def race(work: Work, contenders: dict[str, Contender], expected: Array, runs: int) -> dict[str, float]:
    """Returns each contender's best time. They take turns, so that a busy machine slows them alike."""
    best = dict.fromkeys(contenders, float("inf"))
    pinned_bits = set()
    for _ in range(runs):
        for name, contender in contenders.items():
            time.sleep(SETTLING_SECONDS)
            milliseconds, answer = contender()
            found = numpy.ravel(numpy.asarray(answer, dtype=numpy.float64))
            if not numpy.allclose(found, expected, rtol=0, atol=1e-9 * numpy.abs(expected).max()):
                sys.exit(f"error: {name} gave a wrong answer for {work.name}")
            if name != "peer" and "replay y" in work.body:
                pinned_bits.add(found.tobytes())
            best[name] = min(best[name], milliseconds)
    if len(pinned_bits) > 1:
        sys.exit(f"error: the pinned bits of {work.name} moved")
    return best


def measure(work: Work, arguments: argparse.Namespace, folder: Path) -> list[str]:
    """Returns the cells of a row."""
    # This first call also lets Numba compile.
    expected = numpy.ravel(numpy.asarray(work.peer(), dtype=numpy.float64))
    program = write_program(arguments.lane, work, folder)
    options = ["--simd", arguments.simd]
    contenders = {"lane": engine(arguments.lane, program, options), "peer": timed(work.peer)}
    if not arguments.no_c:
        contenders["C"] = emitted_c(arguments.lane, work, program, len(expected))
    if arguments.baseline:
        contenders["baseline"] = engine(arguments.baseline, program, options)
    best = race(work, contenders, expected, arguments.runs)

    cells = [work.name, f"{best['lane']:.1f}", work.peer_name, f"{best['peer']:.1f}"]
    cells.append(f"{best['lane'] / best['peer']:.2f}")
    cells.append("" if arguments.no_c else f"{best['C'] / best['lane']:.2f}")
    if arguments.baseline:
        cells.append(f"{best['lane'] / best['baseline']:.2f}")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lane", help="the binary to time, such as target/release/lane")
    parser.add_argument("--baseline", help="another binary to time in the same run, whose pinned bits must agree")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of rows and ticks")
    parser.add_argument("--runs", type=int, default=7, help="how often to do each work; the best counts")
    parser.add_argument("--only", default="", help="does only the works whose name matches this regular expression")
    parser.add_argument("--simd", default="auto", help="the engine's instruction set")
    parser.add_argument("--no-c", action="store_true", help="leaves out the emitted C")
    arguments = parser.parse_args()
    if arguments.scale <= 0 or arguments.runs < 1:
        parser.error("--scale and --runs must be positive")
    works = [work for work in all_works(arguments.scale) if re.search(arguments.only, work.name)]
    if not works:
        parser.error(f"no work's name matches {arguments.only!r}")

    print(describe_machine(), end="\n\n")
    headings = ["work", "ms", "beside", "ms", "ratio", "C / engine"]
    if arguments.baseline:
        headings.append("engine / baseline")
    print("|", " | ".join(headings), "|")
    print("|---|--:|---|" + "--:|" * (len(headings) - 3))
    for work in works:
        with tempfile.TemporaryDirectory() as folder:
            print("|", " | ".join(measure(work, arguments, Path(folder))), "|", flush=True)


if __name__ == "__main__":
    main()
