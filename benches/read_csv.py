"""Times reading CSV on one core, beside polars, and checks that both get the same sums.

Usage: python benches/read_csv.py LANE [--rows N] [--runs N], on Linux, with polars installed.
"""

import argparse
import math
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

TARGET_MB_PER_SECOND = 100
NUMBERS = ["price", "rate", "day", "a", "b", "c", "d"]
REGIONS = ["north", "south", "west", '"east, far"', "Åland"]

# Name, whether the file has semicolons and decimal commas, and the columns read.
CASES = [
    ("1 of 8 columns", False, NUMBERS[:1]),
    ("a key and 2 numbers", False, ["region", *NUMBERS[:2]]),
    ("all 8 columns", False, ["region", *NUMBERS]),
    ("all 8, decimal commas", True, ["region", *NUMBERS]),
]

# It times the read alone, without Python's start or the import.
PEER = """
import math, sys, time, polars
path, european, *columns = sys.argv[1:]
options = {"separator": ";", "decimal_comma": True} if european == "True" else {}
start = time.process_time()
table = polars.read_csv(path, columns=columns, **options)
print(time.process_time() - start)
for name in columns:
    print(table[name].n_unique() if name == "region" else math.fsum(table[name]))
"""


def write_table(path, rows, european):
    draw = random.Random(1)
    with open(path, "w", encoding="utf-8") as file:
        file.write((";" if european else ",").join(["region", *NUMBERS]) + "\n")
        for _ in range(rows):
            cells = [draw.choice(REGIONS), f"{draw.uniform(0, 9999):.2f}", repr(draw.random())]
            cells += [str(draw.randrange(365)), *(f"{draw.uniform(-500, 500):.3f}" for _ in range(4))]
            file.write((";".join(cells).replace(".", ",") if european else ",".join(cells)) + "\n")


def program(table, columns):
    lines = []
    for name in columns:
        reduce, extra = ("groups", ", as: key") if name == "region" else ("fsum", "")
        lines.append(f'{name}: {reduce}(source(file: "{table}", column: "{name}"{extra}))')
    fields = ", ".join(f"{name} Float" for name in columns)
    return f"package bench\nfunc main() Record[{fields}] {{\n    return {{{', '.join(lines)}}}\n}}\n"


def measure(command):
    """The numbers printed, the processor seconds and the peak MiB."""
    environment = {**os.environ, "POLARS_MAX_THREADS": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as child:
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed")
    numbers = [float(word) for word in printed.split() if word[-1].isdigit()]
    return numbers, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lane")
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    print("| read | file MB | lane MB/s | polars MB/s | lane / polars | columns MiB | lane peak MiB | misses |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name, european, columns in CASES:
            table, source = Path(folder, f"{european}.csv"), Path(folder, "read.lane")
            if not table.exists():
                write_table(table, arguments.rows, european)
            source.write_text(program(table.name, columns))
            ours, theirs = math.inf, math.inf
            for _ in range(arguments.runs):
                sums, seconds, peak = measure([arguments.lane, "run", source, "--target", "oracle"])
                (peer_seconds, *expected), _, _ = measure([sys.executable, "-c", PEER, table, str(european), *columns])
                if sums != expected:
                    sys.exit(f"{name}: lane gives {sums} and polars {expected}")
                ours, theirs = min(ours, seconds), min(theirs, peer_seconds)
            size = table.stat().st_size / 1e6
            held = len(columns) * arguments.rows * 8 / 2**20
            miss = "speed" if size / ours < TARGET_MB_PER_SECOND else ""
            print(
                f"| {name} | {size:.0f} | {size / ours:.0f} | {size / theirs:.0f} | {theirs / ours:.2f} "
                f"| {held:.0f} | {peak:.0f} | {miss} |"
            )


if __name__ == "__main__":
    main()
