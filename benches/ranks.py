"""Times sums on 2 MPI ranks beside 2 threads, and measures a rank's memory and each kernel's traffic. It checks the bits.

Usage: python benches/ranks.py LANE [--rows N] [--runs N], on Linux, with NumPy, Open MPI and a `lane` built with `mpi`.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy

MPIRUN = Path(__file__).resolve().parent.parent / "scripts" / "mpirun-here"
MOST_RATIO = 1.3
GROUPS = 1000
TICKS = 20
SUMS = {"fold_replay": "sum({}, order: blocks)", "fold_tree": "sum({}, order: tree)", "fsum": "fsum({})"}
KEYS = f"key: k, groups: {GROUPS}"
TALKERS = {
    "fold_free": "sum(x)",
    **{kernel: call.format("x") for kernel, call in SUMS.items()},
    "fold_strict": "sum(x, order: oracle)",
    "max": "max(x)",
    "scan_replay, then max": "max(scan(x, order: blocks))",
    "keyed_free": f"sum_by(x, {KEYS})",
    "keyed_replay": f"sum_by(x, {KEYS}, order: blocks)",
    "fsum_by": f"fsum_by(x, {KEYS})",
    "shift, then max": "max(shift(x, by: 1, fill: 0))",
    "gather, then max": "max(gather(x, at: k))",
}
# Runs a command, and then prints its peak memory in KiB.
PEAK = "import os, sys; print('peak', os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss, file=sys.stderr)"


class Lane:
    def __init__(self, binary: str, folder: Path) -> None:
        self.binary, self.path = str(Path(binary).resolve()), folder / "program.lane"

    def write(self, result: str) -> None:
        sources = "".join(f'    @bless {name} := source(file: "{name}.npy")\n' for name in "xk" if re.search(rf"\b{name}\b", result))
        self.path.write_text(f"package bench\nfunc main() Column[Float] {{\n{sources}    return {result}\n}}\n")

    def run(self, options: list[str], launcher: list[str | Path]) -> tuple[str, list[list[str]]]:
        """Standard error, and the pinned bits."""
        command = [*launcher, self.binary, "run", self.path, "--timings", "--format", "json", *options]
        ran = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        if ran.returncode:
            sys.exit(ran.stderr)
        return ran.stderr, [output["bits"] for output in json.loads(ran.stdout)["outputs"] if output["class"] != "approx"]

    def on_threads(self) -> tuple[str, list[list[str]]]:
        return self.run(["--workers", "2"], [])

    def on_ranks(self, ranks: int, expected: list[list[str]], *wrapper: str) -> str:
        report, bits = self.run(["--target", "mpi"], [MPIRUN, "-n", str(ranks), *wrapper])
        if bits != expected:
            sys.exit(f"{ranks} ranks give other bits for\n{self.path.read_text()}")
        return report


def milliseconds(report: str) -> float:
    return float(re.findall(r"([\d.]+) ms .*compute", report)[0])


def speeds(lane: Lane, runs: int) -> None:
    print("| kernel | 2 threads, ms | 2 ranks, ms | ratio | at most |\n|---|--:|--:|--:|---|")
    for kernel, call in SUMS.items():
        # Adding the carry keeps the sum from being hoisted out of the loop.
        lane.write(f"iterate(times: {TICKS}, from: 0, with: (s, t) => {call.format('x + s')} / 1e12)")
        threads, ranks = [], []
        for _ in range(runs):
            report, bits = lane.on_threads()
            threads.append(milliseconds(report) / TICKS)
            ranks.append(milliseconds(lane.on_ranks(2, bits)) / TICKS)
        ratio = min(ranks) / min(threads)
        verdict = "met" if ratio <= MOST_RATIO else "**missed**"
        print(f"| {kernel} | {min(threads):.3g} | {min(ranks):.3g} | {ratio:.2f} | {MOST_RATIO}, {verdict} |")


def memory(lane: Lane) -> None:
    print("\n| a rank's peak, MiB | 1 rank | 2 ranks | 4 ranks |\n|---|--:|--:|--:|")
    works = {"no column": "1", "a sum": SUMS["fold_tree"].format("x"), "a stored scan": "max(scan(x, order: blocks))"}
    for work, result in works.items():
        lane.write(result)
        bits = lane.on_threads()[1]
        reports = [lane.on_ranks(ranks, bits, sys.executable, "-c", PEAK) for ranks in (1, 2, 4)]
        peaks = [max(map(int, re.findall(r"peak (\d+)", report))) >> 10 for report in reports]
        print(f"| {work} | {' | '.join(map(str, peaks))} |")


def traffic(lane: Lane) -> None:
    print("\n| bytes, rounds | 2 ranks | 4 ranks | 8 ranks |\n|---|--:|--:|--:|")
    for kernel, result in TALKERS.items():
        lane.write(result)
        bits = lane.on_threads()[1]
        found = [re.findall(r"exchanged ([\d,]+) bytes? in (\d+)", lane.on_ranks(ranks, bits))[0] for ranks in (2, 4, 8)]
        cells = [f"{int(size.replace(',', '')):,} B, {rounds}" for size, rounds in found]
        print(f"| {kernel} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    draw = numpy.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder:
        numpy.save(f"{folder}/x.npy", draw.standard_normal(arguments.rows))
        numpy.save(f"{folder}/k.npy", draw.integers(GROUPS, size=arguments.rows).astype(float))
        lane = Lane(arguments.binary, Path(folder))
        speeds(lane, arguments.runs)
        memory(lane)
        traffic(lane)


if __name__ == "__main__":
    main()
