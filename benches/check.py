#!/usr/bin/env python3
"""Times a cold `lane check` of each workload shape at two sizes, and prints a Markdown table.

A wrong verdict fails the run, so the benchmark cannot time nothing. A missed target is only marked, since
times depend on the machine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

STATUS = {"accepted": 0, "rejected": 1, "malformed": 2}
GROWTH = 10
MOST_RATIO = 15
MOST_MEBIBYTES = 2048
MOST_SECONDS_TO_REFUSE = 1
GIVE_UP_SECONDS = 120
TINY_PROGRAM = "package tiny\nfunc main() Float { return 1 }\n"


class WrongVerdict(Exception):
    pass


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float


def check_once(command: list[str], program: Path, verdict: str) -> Cost:
    """The time includes starting the process and drawing its report."""
    start = time.perf_counter()
    process = subprocess.Popen([*command, program], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    watchdog = threading.Timer(GIVE_UP_SECONDS, process.kill)
    watchdog.start()
    try:
        # Unlike `Popen.wait`, this gives the peak memory of that one child.
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    finally:
        watchdog.cancel()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != STATUS[verdict]:
        raise WrongVerdict(f"{program.name} should be {verdict}, but gave status {process.returncode}")
    return Cost(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def measure(command: list[str], program: Path, verdict: str, runs: int) -> Cost:
    """The best time, since other work on the machine only adds to it, and the worst memory."""
    costs = [check_once(command, program, verdict) for _ in range(runs)]
    return Cost(min(cost.seconds for cost in costs), max(cost.mebibytes for cost in costs))


def list_shapes(generator: Path) -> dict[str, str]:
    listing = subprocess.run([sys.executable, generator, "--list"], check=True, capture_output=True, text=True)
    return {words[0]: words[1] for words in map(str.split, listing.stdout.splitlines())}


def generate(generator: Path, shape: str, lines: int, folder: Path) -> Path:
    program = folder / f"{shape}-{lines}.lane"
    with program.open("wb") as file:
        subprocess.run([sys.executable, generator, shape, str(lines)], check=True, stdout=file)
    return program


def missed_targets(shape: str, small: Cost, large: Cost) -> str:
    targets = {
        "ratio": large.seconds <= MOST_RATIO * small.seconds,
        "memory": large.mebibytes < MOST_MEBIBYTES,
        "refusal": not shape.startswith("over_") or large.seconds <= MOST_SECONDS_TO_REFUSE,
    }
    return ", ".join(name for name, is_met in targets.items() if not is_met)


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the `lane` to time, such as target/release/lane")
    parser.add_argument(
        "generator",
        nargs="?",
        type=Path,
        default=Path(__file__).with_name("shapes.py"),
        help="a Python script that takes `--list` and `SHAPE LINES`, as shapes.py does (the default)",
    )
    parser.add_argument("--baseline", metavar="BINARY", help="another `lane`, timed at the larger size")
    parser.add_argument("--lines", type=int, default=10_000, help=f"the smaller size; the larger is {GROWTH} times it")
    parser.add_argument("--runs", type=int, default=3, help="how often to check each program")
    parser.add_argument("--plan", action="store_true", help="also make and print the plan of each accepted shape")
    parser.add_argument("--only", default="", metavar="TEXT", help="the shapes whose name holds this")
    arguments = parser.parse_args()
    if arguments.lines < 1 or arguments.runs < 1:
        parser.error("--lines and --runs must be at least 1")
    return arguments


def benchmark(arguments: argparse.Namespace, folder: Path) -> None:
    shapes = {name: verdict for name, verdict in list_shapes(arguments.generator).items() if arguments.only in name}
    if not shapes:
        sys.exit(f"error: no shape's name holds {arguments.only!r}")
    words = ["lower", "--emit", "plan"] if arguments.plan else ["check"]
    ours, baseline = [arguments.binary, *words], [arguments.baseline, *words]
    sizes = (arguments.lines, GROWTH * arguments.lines)
    tiny = folder / "tiny.lane"
    tiny.write_text(TINY_PROGRAM)
    floor = measure(ours, tiny, "accepted", arguments.runs)
    print(f"Baseline, a two-line program: {floor.seconds:.3f} s, {floor.mebibytes:.0f} MiB.\n")

    compared = ["`--baseline` (s)"] if arguments.baseline else []
    titles = ["shape", "verdict", *(f"{size:,} lines (s)" for size in sizes), *compared, "ratio", "peak MiB", "missed"]
    print_row(*titles)
    print_row(*["---"] * len(titles))
    for shape, verdict in shapes.items():
        programs = [generate(arguments.generator, shape, size, folder) for size in sizes]
        costs = small, large = [measure(ours, program, verdict, arguments.runs) for program in programs]
        if arguments.baseline:
            costs.append(measure(baseline, programs[-1], verdict, arguments.runs))
        times = (f"{cost.seconds:.3f}" for cost in costs)
        ratio, memory = f"{large.seconds / small.seconds:.1f}", f"{large.mebibytes:.0f}"
        print_row(f"`{shape}`", verdict, *times, ratio, memory, missed_targets(shape, small, large))


def main() -> None:
    arguments = parse_arguments()
    try:
        with tempfile.TemporaryDirectory() as folder:
            benchmark(arguments, Path(folder))
    except (WrongVerdict, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
