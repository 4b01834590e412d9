#!/usr/bin/env python3
"""Times `lane check --python` from cold beside Ruff, and an edit through `lane lsp`. Prints Markdown tables.

The project is generated at two sizes, or named with --project and then taken whole and in part. Linux only.
"""

import argparse
import ast
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from editing import Client, percentile

MODULE_LINES = 2000
DEMAND = "  # lane: replay"

# The number of a line, from 0, and a line to put before it.
Insertion = tuple[int, str]

# A class, a loop, a set that is sorted, a product that moves, and a call to another module.
UNIT = '''
class Model{n}:
    """A smoother with a state of its own."""

    def __init__(self, weights, rate=0.{n}):
        self.weights = np.asarray(weights, dtype=float)
        self.rate = rate
        self.history = []

    def step(self, rows):
        scores = rows @ self.weights
        self.history.append(float(scores.mean()))
        return scores * self.rate


def labels_{n}(records):
    names = {{record["name"] for record in records if record["size"] > {n}}}
    return {{name: index for index, name in enumerate(sorted(names))}}


def smooth_{n}(values, window=3):
    out = np.zeros(len(values))
    for index in range(len(values)):
        start = max(0, index - window)
        if index > start:
            out[index] = np.sum(values[start:index]) / (index - start)
        else:
            out[index] = values[index]
    return out


def report_{n}(rows, weights, records):
    model = Model{n}(weights)
    scores = model.step(rows)
    level = np.sum({helper}smooth_{n}(weights))
    total = level * len(labels_{n}(records)){demand}
    return total, scores

'''


def write_project(folder: Path, lines: int) -> list[Path]:
    """Modules of 2,000 lines. Each imports the one before it, and the first imports the last."""
    package = folder / "project"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    count = max(1, lines // MODULE_LINES)
    modules = [package / f"part{index}.py" for index in range(count)]
    for index, module in enumerate(modules):
        text = f"import numpy as np\n\nfrom . import part{(index - 1) % count} as before\n\n"
        for n in range(MODULE_LINES // UNIT.count("\n")):
            text += UNIT.format(n=n, helper="before." if n % 2 else "", demand="" if n % 5 else DEMAND)
        module.write_text(text)
    return modules


def line_count(files: list[Path]) -> int:
    return sum(file.read_bytes().count(b"\n") for file in files)


def best_run(command: list[str | Path], runs: int, statuses: set[int]) -> tuple[float, int]:
    """The least seconds that the command takes, and its peak memory in MiB."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - start)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in statuses:
            sys.exit(f"error: {command[0]} ended with status {process.returncode}")
    return min(times), usage.ru_maxrss >> 10


def print_cold_check(binary: str, ruff: str, files: list[Path], runs: int, statuses: set[int]) -> None:
    command: list[str | Path] = [binary, "check", "--python", "--format", "json", *files]
    reports = subprocess.run(command, capture_output=True, check=False).stdout.count(b"\n")
    if reports != len(files):
        sys.exit(f"error: {binary} reported on {reports} of {len(files)} files")
    seconds, memory = best_run(command, runs, statuses)
    baseline, _ = best_run([ruff, "check", "--isolated", "--no-cache", "--exit-zero", *files], runs, {0})
    lines = line_count(files)
    cells = [f"{lines:,}", f"{len(files):,}", f"{seconds:.3f}", f"{baseline:.3f}", f"{seconds / baseline:.1f}"]
    print(f"| {' | '.join(cells)} | {seconds / lines * 1e6:.1f} | {memory} |", flush=True)


def functions_of(text: str) -> list[ast.FunctionDef]:
    """The functions whose last statement has its lines to itself, from the top of the file down."""
    lines = text.splitlines()
    functions = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)]
    functions = [it for it in functions if not lines[it.body[-1].lineno - 1][: it.body[-1].col_offset].strip()]
    return sorted(functions, key=lambda function: function.lineno)


def before_last_statement(function: ast.FunctionDef, line: str) -> Insertion:
    last = function.body[-1]
    return last.lineno - 1, f"{' ' * last.col_offset}{line}\n"


def with_demands(text: str) -> str:
    """The text with a demand on every fifth function that ends in a `return`, unless it has one already."""
    if DEMAND in text:
        return text
    lines = text.splitlines(keepends=True)
    returning = [function for function in functions_of(text) if isinstance(function.body[-1], ast.Return)]
    for number, line in sorted((before_last_statement(it, DEMAND.strip()) for it in returning[::5]), reverse=True):
        lines.insert(number, line)
    return "".join(lines)


def demands_at_top_level(text: str) -> list[Insertion]:
    lines = text.splitlines()
    return [
        (number, f"import time; stamp = time.time(){DEMAND}\n")
        for number, line in enumerate(lines)
        if line.startswith(("def ", "class ", "@")) and not lines[number - 1].strip()
    ]


def statements_in_bodies(text: str) -> list[Insertion]:
    lines = text.splitlines()
    insertions = [before_last_statement(function, "added = 1") for function in functions_of(text)]
    # A demand that stands above its statement must stay there.
    return [(number - (lines[number - 1].strip() == DEMAND.strip()), line) for number, line in insertions]


def time_edits(
    binary: str, path: Path, text: str, insertions: list[Insertion], added_errors: int, edits: int, pause: float
) -> list[str]:
    """Each edit makes one of the insertions, and the next takes it away. Gives the cells of a row."""
    document = {"uri": path.resolve().as_uri(), "version": 0}
    client = Client(binary)
    start = time.perf_counter()
    opened = {"textDocument": {**document, "languageId": "python", "text": text}}
    errors_before = client.errors_after("textDocument/didOpen", opened)
    opening = (time.perf_counter() - start) * 1e3

    draw = random.Random(1)
    times = []
    line, inserted = 0, ""
    for version in range(1, edits + 1):
        is_adding = version % 2 == 1
        if is_adding:
            line, inserted = draw.choice(insertions)
        end = {"line": line if is_adding else line + 1, "character": 0}
        change = {
            "range": {"start": {"line": line, "character": 0}, "end": end},
            "text": inserted if is_adding else "",
        }
        changed = {"textDocument": {**document, "version": version}, "contentChanges": [change]}
        start = time.perf_counter()
        errors = client.errors_after("textDocument/didChange", changed)
        times.append((time.perf_counter() - start) * 1e3)
        if errors != errors_before + is_adding * added_errors:
            sys.exit(f"error: {errors} errors after the edit on line {line + 1} of {path}")
        time.sleep(pause)
    memory = client.peak_mebibytes()
    client.close()
    return [f"{opening:.0f}", percentile(times, 0.5), percentile(times, 0.95), f"{max(times):.0f}", str(memory)]


def print_edits(binary: str, path: Path, edits: int, pause: float) -> None:
    plain = path.read_text()
    demanding = with_demands(plain)
    print(f"\n| edit in {path.name}, of {line_count([path]):,} lines | open (ms) | p50 | p95 | slowest | peak MiB |")
    print("|---" + "|--:" * 5 + "|")
    for name, text, insertions, added_errors in (
        ("a failing demand, at the top level", plain, demands_at_top_level(plain), 1),
        ("a statement in a function, among demands", demanding, statements_in_bodies(demanding), 0),
    ):
        cells = time_edits(binary, path, text, insertions, added_errors, edits, pause)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--project", type=Path, help="a folder of Python, in place of the generated project")
    parser.add_argument(
        "--lines", type=int, default=200_000, help="the larger generated size; the smaller is a quarter"
    )
    parser.add_argument("--ruff", default=shutil.which("ruff"), help="the baseline; by default the one on PATH")
    parser.add_argument("--runs", type=int, default=3, help="how often to check each size; the best counts")
    parser.add_argument("--edited", type=Path, help="the file to edit; by default the one nearest to 2,000 lines")
    parser.add_argument("--edits", type=int, default=200)
    parser.add_argument("--pause", type=float, default=0.03, help="seconds between edits")
    arguments = parser.parse_args()
    if arguments.ruff is None:
        parser.error("there is no `ruff` on PATH; name one with --ruff")

    with tempfile.TemporaryDirectory() as scratch:
        if arguments.project:
            large = sorted(arguments.project.rglob("*.py"))
            small = large[::4]
            # A real project may hold failing demands, and tests with broken source.
            statuses = {0, 1, 2}
        else:
            small = write_project(Path(scratch, "small"), arguments.lines // 4)
            large = write_project(Path(scratch, "large"), arguments.lines)
            statuses = {0}
            # Files that were written within two seconds are read again at each edit, which no real project is.
            for path in Path(scratch).rglob("*"):
                os.utime(path, (0, 0))
        print("| lines | files | `lane` (s) | Ruff (s) | `lane` / Ruff | µs a line | peak MiB |")
        print("|--:" * 7 + "|")
        for files in (small, large):
            print_cold_check(arguments.binary, arguments.ruff, files, arguments.runs, statuses)
        edited = arguments.edited or min(large, key=lambda file: abs(line_count([file]) - MODULE_LINES))
        print_edits(arguments.binary, edited, arguments.edits, arguments.pause)


if __name__ == "__main__":
    main()
