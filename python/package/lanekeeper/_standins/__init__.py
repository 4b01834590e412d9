"""Stand-ins for NumPy's functions, whose bits are the same on every machine and under every schedule.

All their arithmetic is in `standins.lane`. The modules here follow NumPy's rules for shapes and dtypes.
"""

from .elementwise import cos, exp, log, power, sin, tanh
from .linear_algebra import dot, matmul, solve
from .reductions import bincount, cumsum, fsum, mean, norm, std, sum, var

__all__ = [
    "bincount",
    "cos",
    "cumsum",
    "dot",
    "exp",
    "fsum",
    "log",
    "matmul",
    "mean",
    "norm",
    "power",
    "sin",
    "solve",
    "std",
    "sum",
    "tanh",
    "var",
]
