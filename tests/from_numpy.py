"""Runs both sides of each example in docs/from-numpy.md, and compares their values. The argument is `lane`."""

import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np

PAGE = (Path(__file__).parent.parent / "docs/from-numpy.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def run(program):
    Path("main.lane").write_text(program, encoding="utf-8")
    ran = subprocess.run([sys.argv[1], "run", "main.lane", "--format", "json"], capture_output=True, check=False)
    assert ran.returncode == 0, ran.stderr.decode()
    (output,) = json.loads(ran.stdout)["outputs"]
    bits = np.array([int(word, 16) for word in output["bits"]], dtype=np.uint64)
    return bits.view(np.float64).reshape(output["length"], -1)


def names_after(script):
    Path("example.py").write_text(script, encoding="utf-8")
    return runpy.run_path("example.py")


def compare(program, expected, example):
    """A 1-D array may be a row or a column of ours, so axes of length 1 do not count."""
    expected = np.asarray(expected, dtype=np.float64).squeeze()
    np.testing.assert_allclose(run(program).squeeze(), expected, rtol=1e-12, err_msg=example, strict=True)


def main():
    Path("sales.csv").write_text(blocks("csv")[0], encoding="utf-8")
    python_data, *scripts = blocks("python")
    lane_data, *programs = blocks("lane")
    data = names_after(python_data)

    rows = re.findall(r"^\| `([^`]+)` \| `([^`]+)` \|$", PAGE, re.MULTILINE)
    assert rows and programs
    for python, lane in rows:
        program = f"package p\nfunc main() Matrix {{\n{lane_data}return {lane}\n}}\n"
        compare(program, eval(python.replace(r"\|", "|"), data), python)
    for script, program in zip(scripts, programs, strict=True):
        compare(program, names_after(script)["result"], script)
    print(f"{len(rows) + len(programs)} examples agree")


main()
