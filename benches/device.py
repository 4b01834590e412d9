#!/usr/bin/env python3
"""Measures fan-in reduction on the simulated device, and how the simulator's time grows with its tasks.

Usage: benches/device.py LANE [--rows N] [--tasks N] [--runs N]. It fails unless the device gives the CPU's bits.
"""

import argparse
import itertools
import re
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
CORES = 8
# With twice the tasks, the time may grow by at most this.
LINEAR_ENOUGH = 2.6
# A dense matrix with this many rows would not fit, so the solver applies its three diagonals directly.
SOLVER_AS_A_STENCIL: list[tuple[str, str]] = [
    (r"gap := .*", ""),
    (r"2 \* \(gap == 0\) - \(gap == 1\)", "2"),
    (r"a @ (now.direction)", r"a * \1 - shift(\1, by: -1, fill: 0) - shift(\1, by: 1, fill: 0)"),
    (r"times: len\(b\)", "times: 1000"),
]


@dataclass
class Measured:
    result: bytes
    seconds: float
    statistics: str

    def counts(self, which):
        """Tasks, edges built and edges dropped."""
        line = re.search(rf"^{which}: tasks (\d+), edges built (\d+), dropped (\d+)", self.statistics, re.M)
        return [int(number) for number in line.groups()]

    def microseconds(self):
        return float(re.search(r"simulated time: (\S+) us", self.statistics)[1])


def rewritten(example, replacements):
    text = (EXAMPLES / example).read_text(encoding="utf-8")
    for pattern, replacement in replacements:
        text, count = re.subn(pattern, replacement, text)
        assert count, f"{example} no longer has {pattern}"
    return text


def examples(rows):
    """The examples, with columns long enough for every core to have a chunk."""
    source = r'@bless\(.*\)\s*{0} := source\(.*\)'
    points = [
        (source.format(name), f"{name} := 5 * random(count: {rows}, stream: {stream})")
        for stream, name in enumerate("xy")
    ]
    return {
        "solver": rewritten("conjugate_gradient.lane", [("count: 100", f"count: {rows}"), *SOLVER_AS_A_STENCIL]),
        "stencil": rewritten("heat.lane", [("count: 41", f"count: {rows}")]),
        "k-means": rewritten("kmeans.lane", points),
    }


def chain(links):
    """No loop, so every task is built, reduced, validated and run. On 64 cores a link is about 66 tasks."""
    steps = "".join(f"x{n + 1} := x{n} * 0.5 + sum(x{n}, order: tree) / 9000\n" for n in range(links))
    return f"package chain\nfunc main() Float {{\nx0 := indices(count: 4096)\n{steps}return fsum(x{links})\n}}\n"


def processor_seconds():
    """Of all the children so far. The simulator is one thread, and this leaves out waiting for a core."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(lane, path, options):
    started = processor_seconds()
    done = subprocess.run([lane, "run", path, "--timings", *options], capture_output=True, check=False)
    seconds = processor_seconds() - started
    if done.returncode:
        sys.exit(done.stderr.decode())
    return Measured(done.stdout, seconds, done.stderr.decode())


def compare(arguments, path, text, variants):
    """The best run of each variant. They take turns, so that a busy machine slows all alike."""
    path.write_text(text, encoding="utf-8")
    expected = measure(arguments.lane, path, []).result
    rounds = [
        [measure(arguments.lane, path, ["--target", "device", *options]) for options in variants]
        for _ in range(arguments.runs)
    ]
    if any(run.result != expected for runs in rounds for run in runs):
        sys.exit(f"the device and the CPU differ on:\n{text[:2000]}")
    return [min(runs, key=lambda run: run.seconds) for runs in zip(*rounds)]


def share(run, which):
    _, built, dropped = run.counts(which)
    return f"{dropped:,} of {built:,} ({dropped / max(built, 1):.0%})"


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(*cells):
    row(*cells)
    print("|---" * len(cells) + "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lane")
    parser.add_argument("--rows", type=int, default=131072, help="the examples' column length")
    parser.add_argument("--tasks", type=int, default=1_000_000, help="about how many the largest graph has")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "main.lane"
        heading("example", "dropped, submitted", "dropped, recorded", "simulated µs, on / off", "host s, on / off")
        for unfused, (name, text) in itertools.product([[], ["--no-rewrites"]], examples(arguments.rows).items()):
            name += ", unfused" if unfused else ""
            options = ["--workers", str(CORES), *unfused]
            on, off = compare(arguments, path, text, [options, [*options, "--no-fan-in-reduction"]])
            simulated = f"{on.microseconds():,.0f} / {off.microseconds():,.0f}"
            row(name, share(on, "submitted"), share(on, "recorded"), simulated, f"{on.seconds:.3f} / {off.seconds:.3f}")

        print()
        heading("tasks", "host s", "µs a task", "dropped, window of 64", "dropped, window of 256", "missed")
        cores, before = ["--workers", "64"], None
        for divisor in [4, 2, 1]:
            text = chain(max(1, arguments.tasks // divisor // 66))
            usual, wide = compare(arguments, path, text, [cores, [*cores, "--window", "256"]])
            tasks = usual.counts("run")[0]
            missed = "linear growth" if before and usual.seconds > LINEAR_ENOUGH * before else ""
            each = f"{usual.seconds / tasks * 1e6:.1f}"
            row(f"{tasks:,}", f"{usual.seconds:.2f}", each, share(usual, "run"), share(wide, "run"), missed)
            before = usual.seconds


if __name__ == "__main__":
    main()
