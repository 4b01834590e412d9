"""Tests a loaded function's promises by running it under many schedules."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from . import _native
from ._errors import Error
from ._program import Function
from ._schedule import current_schedule


@dataclass(frozen=True, repr=False)
class Verification:
    """What `verify` found. Printing it gives the report of `lane verify`."""

    schedules: int
    """How many schedules ran."""
    patterns: Mapping[str, int]
    """How many different results each output had. Only an `approx` output has more than one."""
    ulps: Mapping[str, int]
    """How far apart each output's results lie, in the element where that is greatest."""
    report: str
    relative: Mapping[str, float] = field(default_factory=dict)
    """The difference in that element, over the larger of its two magnitudes."""
    inaccurate: Mapping[str, float] = field(default_factory=dict)
    """The outputs that change when each sum is rounded once, and by what share of their largest element.

    Only a share above 1e-9 counts. The report says where to write `fsum` or `fmean`.
    """

    def __repr__(self) -> str:
        return self.report


def verify(function: Function, /, *args: object, **kwargs: object) -> Verification:
    """Call a loaded function under many schedules, and compare the bits of its outputs.

    The runs vary the current `schedule` in workers, SIMD width, tile and target, and `exact` outputs are also
    compared with the serial oracle. Raises `Error`, whose text is the report, if an `exact` or `replay` output
    moves, or if the call fails under some schedules only.
    """
    if not isinstance(function, Function):
        raise TypeError(
            "`function` must be a function of a loaded program, such as `lk.load(path).main`, "
            f"not {type(function).__name__}"
        )
    text, as_json = _native.verify(function._native, current_schedule(), function._arguments(args, kwargs))
    report = text.rstrip()
    found = json.loads(as_json)
    if found["verdict"] != "verified":
        raise Error(report)
    return Verification(
        schedules=found["schedules"],
        patterns={output["name"]: output["patterns"] for output in found["outputs"]},
        ulps={output["name"]: output["ulps"] for output in found["outputs"]},
        report=report,
        relative={output["name"]: _relative(output["relative"]) for output in found["outputs"]},
        inaccurate={
            output["name"]: _relative(output["inaccurate"]["relative"])
            for output in found["outputs"]
            if output["inaccurate"]
        },
    )


def _relative(written: float | None) -> float:
    """JSON has no infinity, so the report writes null for one."""
    return math.inf if written is None else written
