"""Each preferred fix is put to the test: the script moves before `lane fix`, and holds after it.

All the scripts run in one process for each of two schedules, which differ in the number of threads, the hash seed, the
instruction set and the order of directories. Any x86-64 with AVX2 can make both.
"""

import os
import shutil
import subprocess
import sys
from textwrap import dedent

import numpy as np
import pytest

ARRAYS = """\
import numpy as np
from numpy.linalg import norm as magnitude

rng = np.random.default_rng(1)
x = rng.random(200_003)
m = rng.random((61, 61)) + 3 * np.eye(61)
"""
SUM = """\
from numba import njit, prange

@njit({options})
def total(values):
    result = 0.0
    for i in {loop}(len(values)):
        result += values[i]
    return result

result = [total(x[start:]) for start in range(8)]  # lane: replay
"""

# A script, and what the fix writes into it. These fixes change only the last bits of the result.
ROUNDINGS = {
    "operator": ("result = m @ m.T  # lane: replay", "lk.matmul(m, m.T)"),
    "in_place": ("alias = m\nm @= m.T\nresult = alias  # lane: replay", "m[...] = lk.matmul(m, m.T)"),
    "method": ("result = m.dot(m)  # lane: replay", "lk.dot(m, m)"),
    "aliased": ("result = [magnitude(x[start:]) for start in range(8)]  # lane: replay", "lk.norm(x[start:])"),
    "solve": ("result = np.linalg.solve(m, m.T)  # lane: replay", "lk.solve(m, m.T)"),
    "exp": ("result = np.exp(x)  # lane: replay", "lk.exp(x)"),
    "log": ("result = np.log(x)  # lane: replay", "lk.log(x)"),
    "sin": ("result = np.sin(3 * x)  # lane: replay", "lk.sin(3 * x)"),
    "cos": ("result = np.cos(3 * x)  # lane: replay", "lk.cos(3 * x)"),
    "tanh": ("result = np.tanh(x)  # lane: replay", "lk.tanh(x)"),
    "power": ("result = x**1.7  # lane: replay", "lk.power(x, 1.7)"),
    "nested": ("result = np.log(m @ m @ m)  # lane: replay", "lk.log(lk.matmul(lk.matmul(m, m), m))"),
    "prange": (SUM.format(options="parallel=True", loop="prange"), "in range(len(values))"),
    "fastmath": (SUM.format(options="fastmath=True", loop="range"), "@njit\n"),
}
# These change the order of the result's members.
ORDERS = {
    "argsort": ("result = np.argsort(rng.integers(0, 40, 2000))  # lane: replay", 'kind="stable"'),
    "sort_values": (
        """
        import pandas as pd
        offers = pd.DataFrame({"price": rng.integers(0, 9, 2000), "seller": np.arange(2000)})
        result = offers.sort_values("price")["seller"].tolist()  # lane: replay
        """,
        'sort_values("price", kind="stable")',
    ),
    "listdir": ("import os\nresult = os.listdir('days')  # lane: replay", "sorted(os.listdir('days'))"),
    "glob": (
        "from pathlib import Path\nresult = [day.name for day in Path('days').glob('*.txt')]  # lane: replay",
        "sorted(Path('days').glob('*.txt'))",
    ),
    "set": ("names = {f'name{n}' for n in range(99)}\nresult = list(names)  # lane: replay", "sorted(names)"),
    "group_by": (
        """
        import polars as pl
        visits = pl.DataFrame({"page": rng.integers(0, 500, 50_000)})
        result = visits.group_by("page").len().rows()  # lane: replay
        """,
        'group_by("page", maintain_order=True)',
    ),
}
CASES = ROUNDINGS | ORDERS

# Runs the scripts that it is given, on a file system that lists its entries in the order that `STEP` says.
RUNNER = """
import os, pathlib, runpy, sys
import numpy as np

step = int(os.environ["STEP"])
listdir, glob = os.listdir, pathlib.Path.glob
os.listdir = lambda *arguments: sorted(listdir(*arguments))[::step]
pathlib.Path.glob = lambda *arguments: iter(sorted(glob(*arguments))[::step])
for script in sys.argv[2:]:
    np.save(f"{script}.{sys.argv[1]}.npy", np.asarray(runpy.run_path(script)["result"]))
"""

THREADS = ["OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS"]
SCHEDULES = {
    "native": {"PYTHONHASHSEED": "1", "STEP": "1"} | dict.fromkeys(THREADS, "3"),
    "plain": {
        "PYTHONHASHSEED": "2",
        "STEP": "-1",
        "OPENBLAS_CORETYPE": "Nehalem",
        "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX2 FMA3 AVX512F AVX512_SKX AVX512_ICL AVX512_SPR",
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4,-AVX512F",
        "NUMBA_CPU_NAME": "nehalem",
        "NUMBA_CPU_FEATURES": "",
    }
    | dict.fromkeys(THREADS, "1"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each script in `before` and, fixed, in `after`, beside its result under each schedule."""
    folder = tmp_path_factory.mktemp("fixes")
    for name in ["days", "before"]:
        (folder / name).mkdir()
    for day in ["mon", "tue", "wed"]:
        (folder / "days" / f"{day}.txt").touch()
    for name, (script, _) in CASES.items():
        (folder / "before" / f"case_{name}.py").write_text(f"{ARRAYS}{dedent(script)}\n")
    shutil.copytree(folder / "before", folder / "after")
    fixed = subprocess.run(["lane", "fix", "after"], cwd=folder, capture_output=True, text=True, check=False)
    assert fixed.returncode == 0, fixed.stdout + fixed.stderr

    scripts = [f"{stage}/case_{name}.py" for stage in ["before", "after"] for name in CASES]
    for schedule, environment in SCHEDULES.items():
        command = [sys.executable, "-c", RUNNER, schedule, *scripts]
        subprocess.run(command, cwd=folder, env=os.environ | environment, check=True, timeout=600)
    return folder


def results(folder, stage, name):
    return [np.load(folder / stage / f"case_{name}.py.{schedule}.npy") for schedule in SCHEDULES]


@pytest.mark.parametrize("name", CASES)
def test_a_script_moves_before_its_fix_and_holds_after_it(folder, name):
    assert CASES[name][1] in (folder / "after" / f"case_{name}.py").read_text()
    before, other_before = results(folder, "before", name)
    after, other_after = results(folder, "after", name)
    assert before.tobytes() != other_before.tobytes()
    assert after.tobytes() == other_after.tobytes()
    if name in ROUNDINGS:
        np.testing.assert_allclose(after, before, rtol=1e-9, atol=1e-12)
    else:
        assert sorted(after.tolist()) == sorted(before.tolist())
