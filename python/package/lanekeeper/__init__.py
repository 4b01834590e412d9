"""Floating-point results that keep their bits, for any number of workers and on any CPU.

`load` and `compile` give a checked `.lane` program whose functions take arrays and data frames. `sum`, `matmul` and the
other stand-ins take NumPy's arguments and give pinned bits.
"""

# The names are imported when one is first used, so that the `lane` command starts without NumPy, or even `typing`.
TYPE_CHECKING = False

_NAMES_BY_MODULE = {
    "_errors": ("ContractError", "Error", "InternalError", "ProgramWarning", "RunError"),
    "_exact_sum": ("ExactSum",),
    "_native": ("__version__",),
    "_outputs": ("Outputs",),
    "_program": ("Function", "Program", "compile", "load"),
    "_schedule": ("schedule",),
    "_standins": (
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
    ),
    "_verify": ("Verification", "verify"),
}

__all__ = [
    "ContractError",
    "Error",
    "ExactSum",
    "Function",
    "InternalError",
    "Outputs",
    "Program",
    "ProgramWarning",
    "RunError",
    "Verification",
    "__version__",
    "bincount",
    "compile",
    "cos",
    "cumsum",
    "dot",
    "exp",
    "fsum",
    "load",
    "log",
    "matmul",
    "mean",
    "norm",
    "power",
    "schedule",
    "sin",
    "solve",
    "std",
    "sum",
    "tanh",
    "var",
    "verify",
]

if TYPE_CHECKING:
    from ._errors import ContractError, Error, InternalError, ProgramWarning, RunError
    from ._exact_sum import ExactSum
    from ._native import __version__
    from ._outputs import Outputs
    from ._program import Function, Program, compile, load
    from ._schedule import schedule
    from ._standins import (
        bincount,
        cos,
        cumsum,
        dot,
        exp,
        fsum,
        log,
        matmul,
        mean,
        norm,
        power,
        sin,
        solve,
        std,
        sum,
        tanh,
        var,
    )
    from ._verify import Verification, verify
else:

    def __getattr__(name):
        from importlib import import_module

        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        # All come at once, so that their classes agree even if `sys.modules` is later put back, as pytester does.
        for module, names in _NAMES_BY_MODULE.items():
            imported = import_module(f".{module}", __name__)
            globals().update({each: getattr(imported, each) for each in names})
        return globals()[name]

    def __dir__():
        return list(__all__)
