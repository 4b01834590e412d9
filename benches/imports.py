#!/usr/bin/env python3
"""Times `lane check` on a folder whose files import one another in a chain, and prints a Markdown table."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def write_chain(folder: Path, length: int) -> None:
    """Each file imports the one before it, and calls a function of it that calls nothing."""
    for index in range(length):
        lines = [f"package p{index}"]
        if index > 0:
            lines.append(f'import "p{index - 1}.lane"')
            lines.append(f"func twice(x Column[Float]) replay Float {{ return 2 * p{index - 1}.total(x) }}")
        lines.append("func total(x Column[Float]) Float { return sum(x) }")
        (folder / f"p{index}.lane").write_text("\n".join(lines) + "\n")


def seconds_to_check(binary: str, folder: Path, length: int) -> float:
    start = time.perf_counter()
    done = subprocess.run([binary, "check", folder], capture_output=True, text=True, check=True)
    seconds = time.perf_counter() - start
    if done.stdout.count(": accepted") != length:
        sys.exit(f"error: {binary} did not accept each of the {length} files")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", nargs="+", help="each `lane` to time, such as target/release/lane")
    parser.add_argument("--files", type=int, default=1000, help="the shorter chain; the longer is 10 times it")
    parser.add_argument("--runs", type=int, default=3, help="how often to check each folder; the best counts")
    arguments = parser.parse_args()
    print("| files |", " | ".join(f"`{binary}` (s)" for binary in arguments.binaries), "|")
    print("|--:" * (1 + len(arguments.binaries)) + "|")
    for length in (arguments.files, 10 * arguments.files):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_chain(folder, length)
            times = [
                min(seconds_to_check(binary, folder, length) for _ in range(arguments.runs))
                for binary in arguments.binaries
            ]
        print(f"| {length:,} |", " | ".join(f"{seconds:.3f}" for seconds in times), "|", flush=True)


if __name__ == "__main__":
    main()
