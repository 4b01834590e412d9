#!/usr/bin/env python3
"""Runs the probes of the Python catalogue, for the libraries that this Python has, and reports rows that no longer hold.

Every probe runs in a few fresh processes, which differ in one thing each. A row that is said to hold fails if its bits
move. A row that is said to move cannot fail, since a machine may lack the cores or the instructions to show it; it is
reported if it did not move, or moved for a cause that it does not name.
"""

import argparse
import ast
import hashlib
import importlib.util
import json
import os
import platform
import subprocess
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomllib

CATALOGUE = Path(__file__).resolve().parents[1] / "python" / "checker" / "catalogue"
THREAD_VARIABLES = [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR", "RAYON")] + [
    "POLARS_MAX_THREADS"
]
# NumPy renamed its groups of instructions in 2.4, and passes over the names that it does not know.
NUMPY_AVX512 = "X86_V4 AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL AVX512_SPR"
AVX2 = {
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": NUMPY_AVX512,
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}
SSE = {
    "OPENBLAS_CORETYPE": "Nehalem",
    "NPY_DISABLE_CPU_FEATURES": f"{NUMPY_AVX512} X86_V3 AVX AVX2 FMA3 F16C",
    "NUMBA_CPU_NAME": "nehalem",
    "NUMBA_CPU_FEATURES": "",
    "ATEN_CPU_CAPABILITY": "default",
    "ONEDNN_MAX_CPU_ISA": "SSE41",
    "XLA_FLAGS": "--xla_cpu_max_isa=SSE4_2",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4,-AVX512F",
}

Table = dict[str, Any]
# For each probe, by its label, the digest of its value or the error that it raised.
Results = dict[str, dict[str, str]]


@dataclass(frozen=True)
class Variation:
    cause: str
    threads: int
    environment: dict[str, str]


def variations() -> list[Variation]:
    """The first is the one that the others are compared with."""
    made = [Variation("", 3, {}), Variation("run", 3, {"PYTHONHASHSEED": "2"}), Variation("workers", 1, {})]
    cpu = Path("/proc/cpuinfo")
    if cpu.exists() and "avx512f" in cpu.read_text().split():
        made.append(Variation("cpu", 3, AVX2))
    if platform.machine().lower() in ("x86_64", "amd64"):
        made.append(Variation("cpu", 3, SSE))
    return made


def libraries(folder: Path, only: list[str]) -> list[Table]:
    documents = [tomllib.loads(path.read_text(encoding="utf-8")) for path in sorted(folder.glob("*.toml"))]
    found = [library for document in documents for library in document["library"]]
    return [library for library in found if any(probes(library)) and (not only or library["module"] in only)]


def is_installed(library: Table) -> bool:
    return importlib.util.find_spec(library["module"]) is not None


def probes(library: Table) -> Iterator[tuple[str, Table]]:
    for number, row in enumerate(library.get("row", []), 1):
        if "probe" in row:
            yield f"{library['name']}, row {number} ({row['names'][0]})", row


def evaluate(code: str, names: dict[str, Any]) -> object:
    """Runs some statements, and gives the value of the last."""
    module = ast.parse(code)
    last = module.body.pop()
    if not isinstance(last, ast.Expr):
        raise TypeError("a probe must end in an expression")
    exec(compile(module, "<probe>", "exec"), names)  # noqa: S102
    return eval(compile(ast.Expression(last.value), "<probe>", "eval"), names)


def bits(value: object) -> bytes:
    if isinstance(value, list | tuple):
        return b"[" + b",".join(map(bits, value)) + b"]"
    if hasattr(value, "tobytes"):
        return bytes(value.tobytes())
    if isinstance(value, float | int | str):
        return repr(value).encode()
    # Any other text might be shortened, or hold an address.
    raise TypeError(f"a probe must give numbers, texts, arrays or lists of them, not {type(value).__name__}")


def run_probes(installed: list[Table], threads: int) -> Results:
    warnings.simplefilter("ignore")
    # JAX has no setting for its threads, and counts the cores that it may use.
    if threads == 1 and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    results: Results = {}
    for library in installed:
        names: dict[str, Any] = {"threads": threads}
        exec(library.get("setup", ""), names)  # noqa: S102
        for label, row in probes(library):
            try:
                results[label] = {"digest": hashlib.sha256(bits(evaluate(row["probe"], dict(names)))).hexdigest()}
            except Exception as error:  # noqa: BLE001
                results[label] = {"error": f"{type(error).__name__}: {error}"}
    return results


def run_fresh(variation: Variation) -> Results:
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(variation.threads))
    # Idle threads that spin would starve the others where there are more threads than cores.
    environment |= {"PYTHONHASHSEED": "1", "OMP_WAIT_POLICY": "passive", "OPENBLAS_THREAD_TIMEOUT": "4"}
    command = [sys.executable, __file__, *sys.argv[1:], "--threads", str(variation.threads)]
    done = subprocess.run(command, env=environment | variation.environment, stdout=subprocess.PIPE, check=True)
    results: Results = json.loads(done.stdout.splitlines()[-1])
    return results


def judge(row: Table, causes: list[str], results: list[dict[str, str]]) -> tuple[str, str]:
    """A verdict on a row, from its probe's result under each variation, and the reason for it."""
    for result in results:
        if "error" in result:
            return "FAILED", f"the probe raised {result['error']}"
    seen = {cause for cause, result in zip(causes, results, strict=True) if result != results[0]}
    named = set(row.get("causes", [])) | ({"run"} if row.get("order") == "arbitrary" else set())
    if not named:
        return ("FAILED", f"it is said to hold, but moved by {', '.join(sorted(seen))}") if seen else ("held", "")
    if not seen:
        return "not witnessed", f"it is said to move by {', '.join(sorted(named))}, but held here"
    # What moves from run to run differs under every variation.
    if "run" not in named and seen - named:
        return "other cause", f"it also moved by {', '.join(sorted(seen - named))}"
    return "moved", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", help="probe only these libraries, such as numpy")
    parser.add_argument("--catalogue", type=Path, default=CATALOGUE, metavar="FOLDER")
    parser.add_argument("--threads", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    chosen = libraries(arguments.catalogue, arguments.modules)
    installed = [library for library in chosen if is_installed(library)]
    if arguments.threads:
        print(json.dumps(run_probes(installed, arguments.threads)))
        return 0
    if not installed:
        parser.error("no library that has probes is installed")

    made = variations()
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(run_fresh, made))
    counts = dict.fromkeys(["held", "moved", "not witnessed", "other cause", "FAILED"], 0)
    for library in installed:
        for label, row in probes(library):
            verdict, reason = judge(row, [variation.cause for variation in made], [run[label] for run in runs])
            counts[verdict] += 1
            if reason:
                print(f"{verdict}: {label}: {reason}")
    if missing := [library["name"] for library in chosen if library not in installed]:
        print(f"not installed: {', '.join(missing)}")
    print(f"{len(made)} processes: " + ", ".join(f"{count} {verdict.lower()}" for verdict, count in counts.items()))
    return 1 if counts["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
