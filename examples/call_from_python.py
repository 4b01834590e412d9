"""Lowers `variance` of stats.lane to C, and calls it on a NumPy array through ctypes.

Usage: python examples/call_from_python.py [LANE], with NumPy and a C compiler.
"""

import ctypes
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy
from numpy.ctypeslib import ndpointer

# The library fixes no order, so this entry asks for one.
PROGRAM = """package spread
import "stats.lane"

func variance(x Column[Float]) replay Float {
    return stats.variance(x)
}
"""


def load(lane: str, folder: Path) -> Callable[[numpy.ndarray], float]:
    (folder / "stats.lane").write_text(Path(__file__).with_name("stats.lane").read_text())
    (folder / "spread.lane").write_text(PROGRAM)
    source, library = folder / "spread.c", folder / "libspread.so"
    subprocess.run([lane, "lower", folder / "spread.lane", "--entry", "variance", "--emit", "c", "-o", source], check=True)
    subprocess.run(["cc", "-O2", "-fopenmp", "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)

    # From spread.h: int lane_spread_variance(const double *in_x, size_t len_x, double *out_result);
    lowered = ctypes.CDLL(str(library)).lane_spread_variance
    column = ndpointer(numpy.float64, ndim=1, flags="C_CONTIGUOUS")
    lowered.argtypes = [column, ctypes.c_size_t, ctypes.POINTER(ctypes.c_double)]

    def variance(x: numpy.ndarray) -> float:
        result = ctypes.c_double()
        if status := lowered(x, len(x), ctypes.byref(result)):
            raise RuntimeError(f"lane_status {status}; see spread.h")
        return result.value

    return variance


def main() -> None:
    lane = sys.argv[1] if len(sys.argv) > 1 else "lane"
    x = numpy.random.default_rng(1).lognormal(0, 3, 1_000_000)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        from_c = load(lane, folder)(x)
        numpy.save(folder / "x.npy", x)
        command = [lane, "run", folder / "spread.lane", "--entry", "variance", "--arg", f"x={folder / 'x.npy'}"]
        from_lane = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    print(f"C        {from_c.hex()}\nlane run {from_lane.hex()}\nNumPy    {float(x.var(ddof=1)).hex()}")
    if from_c != from_lane:
        sys.exit("the lowered function and `lane run` disagree")


if __name__ == "__main__":
    main()
