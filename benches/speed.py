"""Times the kernels and the emitted C beside NumPy, numexpr, Polars, DuckDB and Numba, checks the answers, and prints the table.

Usage: python benches/speed.py LANE [--rows N] [--runs N] [--only WORD], on Linux, with those five and a C compiler.
"""

import argparse
import ctypes
import math
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numba
import numexpr
import numpy
import polars

GROUPS = 1000
SMALL_ROWS = 100_000
SMALL_TICKS = 1000
SETTLING_SECONDS = 0.03
ONE_THREAD = ["--workers", "1"]
VARIANCE = """replay weight := sum(w)
    replay centre := sum(w * x) / weight
    replay spread := sum(w * (x - centre) * (x - centre)) / weight
    return spread"""

# The work, the contender, its baselines, and the most that it may take as a multiple of each, if there is a most.
TARGETS = [
    ("sum", "fold_free", ["Numba"], 1.1),
    ("sum", "fold_replay", ["fold_free"], 1.25),
    ("sum", "fold_tree", ["fold_free"], 1.25),
    ("sum", "fold_replay in C", ["fold_replay"], None),
    ("sum", "fold_tree in C", ["fold_tree"], None),
    ("short sum, one thread", "fold_replay", ["fold_free"], 1.8),
    ("short sum, one thread", "fold_tree", ["fold_free"], 1.8),
    ("weighted variance", "replay", ["Numba"], 1.25),
    ("weighted variance", "replay", ["NumPy", "numexpr", "Polars"], 1 / 3),
    ("weighted variance", "replay in C", ["replay"], None),
    ("sum by key", "keyed_replay", ["keyed_free"], 1.25),
    ("sum by key", "keyed_replay", ["NumPy", "DuckDB"], 1 / 2.5),
    ("sum by key", "keyed_replay in C", ["keyed_replay"], None),
    ("scan", "scan_replay", ["scan_free"], 1.5),
    ("scan", "scan_replay", ["NumPy"], 1),
    ("scan", "scan_replay in C", ["scan_replay"], None),
    ("true sum", "fsum, one thread", ["fold_strict"], 2),
    ("true sum", "fsum", ["fsum, one thread"], 1),
    ("true sum", "fsum in C", ["fsum"], None),
]


@numba.njit(parallel=True, fastmath=True)
def numba_sum(x):
    total = 0.0
    for row in numba.prange(len(x)):
        total += x[row]
    return total


@numba.njit(parallel=True, fastmath=True)
def numba_variance(x, w):
    weight = moment = spread = 0.0
    for row in numba.prange(len(x)):
        weight += w[row]
        moment += w[row] * x[row]
    centre = moment / weight
    for row in numba.prange(len(x)):
        spread += w[row] * (x[row] - centre) * (x[row] - centre)
    return spread / weight


def numpy_variance(x, w):
    weight = w.sum()
    return (w * (x - (w * x).sum() / weight) ** 2).sum() / weight


def numexpr_variance(x, w):
    # numexpr's own `sum` takes one thread, and is slower than this.
    weight = w.sum()
    names = {"x": x, "w": w, "centre": numexpr.evaluate("w * x").sum() / weight}
    return numexpr.evaluate("w * (x - centre) ** 2", names).sum() / weight


def polars_variance(frame):
    x, w = polars.col("x"), polars.col("w")
    return frame.lazy().select((w * (x - (w * x).sum() / w.sum()) ** 2).sum() / w.sum()).collect().item()


@dataclass
class Timed:
    milliseconds: float
    answer: numpy.ndarray
    # For `lane`, with its start, its check and the mapping of its files.
    whole_milliseconds: float | None = None


def peer(compute):
    def run():
        start = time.perf_counter()
        answer = compute()
        return Timed((time.perf_counter() - start) * 1e3, answer)

    return run


class Lane:
    def __init__(self, binary, folder):
        self.binary, self.folder, self.programs = binary, folder, 0

    def write(self, body, columns, blessing, result="Column[Float]"):
        self.programs += 1
        path = self.folder / f"program{self.programs}.lane"
        lines = [f'{blessing}{name} := source(file: "{name}.npy")\n    exact _{name} := len({name})' for name in columns]
        path.write_text("\n    ".join([f"package bench\nfunc main() {result} {{", *lines, body]) + "\n}\n")
        return path

    def run(self, path, options):
        """The timings that it printed, the result, and the milliseconds of the whole process."""
        result = self.folder / "result.npy"
        start = time.perf_counter()
        command = [self.binary, "run", path, "--timings", "--output", result, *options]
        timings = subprocess.run(command, check=True, stderr=subprocess.PIPE, text=True).stderr
        return timings, (time.perf_counter() - start) * 1e3, numpy.load(result)

    def contender(self, body, columns, options=(), row="compute", ticks=1):
        """Comparing a checksum maps a file's pages, so the kernel then finds its data in memory, as the peers do."""
        checked, plain = self.write(body, columns, ""), self.write(body, columns, "@bless ")
        subprocess.run([self.binary, "bless", checked], check=True, capture_output=True)

        def run():
            timings, _, answer = self.run(checked, options)
            milliseconds = float(re.search(rf"([\d.]+) ms .*{row}", timings)[1]) / ticks
            is_scalar_result = ticks == 1 and len(answer) <= GROUPS
            return Timed(milliseconds, answer, self.run(plain, options)[1] if is_scalar_result else None)

        return run

    def in_c(self, body, columns, result_rows=None):
        """The same program as emitted C with OpenMP, called on arrays in memory. Its result is a scalar by default."""
        path = self.write(body, columns, "@bless ", "Column[Float]" if result_rows else "Float")
        source, library = path.with_suffix(".c"), path.with_suffix(".so")
        subprocess.run([self.binary, "lower", path, "--emit", "c", "-o", source], check=True, capture_output=True)
        subprocess.run(["cc", "-O3", "-march=native", "-fopenmp", "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)
        lowered = ctypes.CDLL(str(library)).lane_bench_main
        given = [part for column in columns.values() for part in (numpy.ctypeslib.as_ctypes(column), ctypes.c_size_t(len(column)))]

        def call():
            result = numpy.empty(result_rows or 1)
            room = [ctypes.byref(ctypes.c_size_t(result_rows))] if result_rows else []
            if status := lowered(*given, numpy.ctypeslib.as_ctypes(result), *room):
                sys.exit(f"{source.name} returned {status}")
            return result

        return peer(call)

    def short_sum(self, order):
        """One such sum is too quick to time. Carrying the column keeps the sum from being hoisted out of the loop."""
        step = f"{{column: s.column, total: s.total + sum(s.column{order})}}"
        loop = f"iterate(times: {SMALL_TICKS}, from: {{column: short, total: 0}}, with: (s, t) => {step})"
        options, row = [*ONE_THREAD, "--no-rewrites"], f"{SMALL_TICKS} times: fold_"
        return self.contender(f"return {loop}.total / {SMALL_TICKS}", ["short"], options, row, SMALL_TICKS)

    def least_private_mebibytes(self, body, columns):
        """The least limit on its private memory, among the powers of two, under which a program runs."""
        path = self.write(body, columns, "@bless ")
        runs_within = lambda size: subprocess.run(["prlimit", f"--data={size << 20}", self.binary, "run", path], capture_output=True).returncode == 0
        return next(size for size in (16 << doubling for doubling in range(20)) if runs_within(size))


def works(lane, x, w, k, short):
    """For each work: its true answer, and its contenders."""
    keys, frame = k.astype(numpy.int64), polars.DataFrame({"x": x, "w": w})
    database = duckdb.connect()
    database.register("given", {"x": x, "k": keys.astype(numpy.int32)})
    database.execute("create table rows as select * from given")
    by_key = lambda: database.execute("select sum(x) as total from rows group by k order by k").fetchnumpy()["total"]
    folds = {"fold_free": "", "fold_replay": ", order: blocks", "fold_tree": ", order: tree"}
    keyed = lambda order: lane.contender(f"return sum_by(x, key: k, groups: {GROUPS}{order})", "xk")
    total = math.fsum(x)
    yield "sum", total, {
        **{name: lane.contender(f"return sum(x{order})", "x") for name, order in folds.items()},
        "fold_replay in C": lane.in_c("return sum(x, order: blocks)", {"x": x}),
        "fold_tree in C": lane.in_c("return sum(x, order: tree)", {"x": x}),
        "Numba": peer(lambda: numba_sum(x)),
        "NumPy": peer(x.sum),
    }
    yield "short sum, one thread", math.fsum(short), {name: lane.short_sum(order) for name, order in folds.items()}
    yield "weighted variance", numpy.cov(x, aweights=w, ddof=0), {
        "replay": lane.contender(VARIANCE, "xw"),
        "replay in C": lane.in_c(VARIANCE, {"x": x, "w": w}),
        "Numba": peer(lambda: numba_variance(x, w)),
        "NumPy": peer(lambda: numpy_variance(x, w)),
        "numexpr": peer(lambda: numexpr_variance(x, w)),
        "Polars": peer(lambda: polars_variance(frame)),
    }
    yield "sum by key", numpy.bincount(keys, x), {
        "keyed_free": keyed(""),
        "keyed_replay": keyed(", order: blocks"),
        "keyed_replay in C": lane.in_c(f"return sum_by(x, key: k, groups: {GROUPS}, order: blocks)", {"x": x, "k": k}, GROUPS),
        "NumPy": peer(lambda: numpy.bincount(keys, x, GROUPS)),
        "DuckDB": peer(by_key),
    }
    yield "scan", x.cumsum(), {
        "scan_free": lane.contender("return scan(x)", "x"),
        "scan_replay": lane.contender("return scan(x, order: blocks)", "x"),
        "scan_replay in C": lane.in_c("return scan(x, order: blocks)", {"x": x}, len(x)),
        "NumPy": peer(x.cumsum),
    }
    yield "true sum", total, {
        "fold_strict": lane.contender("return sum(x, order: oracle)", "x"),
        "fsum, one thread": lane.contender("return fsum(x)", "x", ONE_THREAD),
        "fsum": lane.contender("return fsum(x)", "x"),
        "fsum in C": lane.in_c("return fsum(x)", {"x": x}),
    }


def race(work, expected, contenders, runs):
    """The contenders take turns, so that a busy machine slows them alike. Each keeps its best time."""
    times, whole_times = {name: [] for name in contenders}, {name: [] for name in contenders}
    for _ in range(runs):
        for name, run in contenders.items():
            # The idle threads of the contender before may still be spinning.
            time.sleep(SETTLING_SECONDS)
            timed = run()
            tolerance = 0 if name.startswith("fsum") else 1e-9
            if not numpy.allclose(timed.answer, expected, rtol=tolerance, atol=tolerance):
                sys.exit(f"{name} gave a wrong {work}")
            times[name].append(timed.milliseconds)
            whole_times[name] += [timed.whole_milliseconds] if timed.whole_milliseconds else []
    return {name: (min(times[name]), min(whole_times[name], default=None)) for name in contenders}


def print_rows(work, best):
    for name, baselines, limit in (target[1:] for target in TARGETS if target[0] == work):
        ours, whole = best[name]
        for baseline in baselines:
            ratio = ours / best[baseline][0]
            verdict = f"{limit:.3g}, {'met' if ratio <= limit else '**missed**'}" if limit else ""
            cells = [work, name, f"{ours:.3g}", f"{whole:.0f}" if whole else "", baseline, f"{best[baseline][0]:.3g}"]
            print(f"| {' | '.join(cells)} | {ratio:.2f} | {verdict} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lane")
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--only", default="", help="the works whose name contains this")
    arguments = parser.parse_args()
    draw = numpy.random.default_rng(1)
    x, w = draw.normal(1, 3, arguments.rows), draw.random(arguments.rows)
    columns = {"x": x, "w": w, "k": draw.integers(GROUPS, size=arguments.rows).astype(float), "short": x[:SMALL_ROWS]}
    with tempfile.TemporaryDirectory() as folder:
        for name, column in columns.items():
            numpy.save(Path(folder) / f"{name}.npy", column)
        lane = Lane(arguments.lane, Path(folder))
        print("| work | ours | ms | whole process, ms | beside | ms | ratio | at most |")
        print("|---|---|--:|--:|---|--:|--:|---|")
        for work, expected, contenders in works(lane, **columns):
            if arguments.only in work:
                print_rows(work, race(work, expected, contenders, arguments.runs))
        limit = lane.least_private_mebibytes(VARIANCE, "xw")
        print(f"\nThe weighted variance runs within {limit} MiB of private memory; one column has {x.nbytes >> 20} MiB.")


if __name__ == "__main__":
    main()
