"""The NumPy half of numpy.rs. Usage: numpy_both_ways.py LANE FUNCTION, in a scratch folder."""

import subprocess
import sys
from pathlib import Path

import numpy as np


def copy(output):
    Path("copy.lane").write_text('package app\nfunc main() Column[Float] {\n return source(file: "in.npy")\n}\n')
    return subprocess.run([sys.argv[1], "run", "copy.lane", "--output", output], capture_output=True, text=True)


def samples():
    random = np.random.default_rng(1)
    yield np.array([True, False, True])
    for order in "<>":
        yield np.arange(2**16, dtype="u2").view("f2").astype(order + "f2")
        for dtype in "f4 f8 i1 i2 i4 u1 u2 u4".split():
            yield np.frombuffer(random.bytes(80_000), order + dtype)
        yield np.array([-(2**63), 2**53, -(2**53) + 1, 2**62 + 1024, 0], order + "i8")
        yield np.array([2**64 - 2048, 2**53 + 2, 1], order + "u8")


def round_trips():
    for index, array in enumerate(samples()):
        with open("in.npy", "wb") as file:
            np.lib.format.write_array(file, array, version=(1 + index % 3, 0))
        expected = array.astype("<f8")
        expected.view("<u8")[np.isnan(expected)] = 0x7FF8000000000000
        for output, load in [("out.npy", np.load), ("out.csv", lambda path: np.loadtxt(path, skiprows=1))]:
            ran = copy(output)
            assert ran.returncode == 0, ran.stderr
            found = load(output)
            assert found.shape == expected.shape and found.tobytes() == expected.tobytes(), (array.dtype, output)


def matrices():
    random = np.random.default_rng(2)
    for shape in [(), (3, 1), (1, 5), (7, 3), (3, 40), (8200, 3)]:
        for dtype in ["<f8", ">f8", "<f4", "<i2"]:
            for order in "CF":
                array = np.array(random.normal(0, 1000, shape), dtype, order=order)
                np.save("in.npy", array)
                ran = copy("out.npy")
                assert ran.returncode == 0, ran.stderr
                found = np.load("out.npy")
                # A scalar and a matrix of one column are written with one dimension.
                assert found.shape == {(): (1,), (3, 1): (3,)}.get(shape, shape), shape
                assert found.tobytes() == array.astype("<f8").tobytes("C"), (shape, dtype, order)


def refusals():
    for array, cause in [
        (np.array([1, 2**53 + 1]), "row 1 is 9007199254740993"),
        (np.array([2**63 - 1]), "row 0 is 9223372036854775807"),
        (np.array([2**64 - 1], ">u8"), "row 0 is 18446744073709551615"),
        (np.array([[1, 2, 2**53 + 1], [4, 5, 6]]), "row 0, column 2 is 9007199254740993"),
        (np.array([[1, 2, 2**53 + 1], [4, 5, 6]], order="F"), "row 0, column 2 is 9007199254740993"),
        (np.zeros((3, 1, 2)), "(3, 1, 2)"),
        (np.zeros(0), "empty"),
        (np.zeros(2, complex), "c16"),
        (np.array(["a"]), "U1"),
        (np.array([None]), "|O"),
        (np.zeros(2, [("a", "f8")]), "structured"),
    ]:
        np.save("in.npy", array)
        ran = copy("out.npy")
        assert ran.returncode == 4 and "in.npy" in ran.stderr and cause in ran.stderr, (cause, ran.stderr)
        assert not Path("out.npy").exists()


globals()[sys.argv[2]]()
