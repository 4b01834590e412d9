"""`lk.verify`."""

import os
import signal
import threading

import lanekeeper as lk
import numpy as np
import pytest

PROGRAM = """package totals

func pinned(x Column, scale Float) replay Float {
    return sum(x * scale, order: tree)
}

func free(x Column) Float {
    return sum(x)
}

func pick(x Column, at Column) Column {
    return gather(x, at: at)
}

// The index is 0 only where the free sum happens to be the serial one.
func fragile(x Column) Column {
    return gather(x, at: (sum(x) != sum(x, order: oracle)) * 1000000)
}

func endless(x Float) Float {
    return sum(sin(range(count: 2000000000) * x), order: tree)
}
"""


@pytest.fixture(scope="module")
def totals():
    with pytest.warns(lk.ProgramWarning, match="unstable-decision"):
        return lk.compile(PROGRAM)


@pytest.fixture(scope="module")
def x():
    generator = np.random.default_rng(1)
    return generator.standard_normal(1000) * 10.0 ** generator.integers(-8, 8, 1000)


def test_a_kept_promise_gives_the_report(totals, x):
    found = lk.verify(totals.pinned, x, scale=0.1)
    assert (found.patterns, found.ulps) == ({"result": 1}, {"result": 0})
    assert found.schedules > 20
    assert repr(found).endswith(f"verified: {found.schedules} schedules ran; 1 promise kept")


def test_an_approx_output_may_move_and_the_report_says_how_to_see_it(totals, x):
    found = lk.verify(totals.free, x)
    assert found.patterns["result"] > 1 and found.ulps["result"] > 0
    lines = found.report.splitlines()
    start = next(index for index, line in enumerate(lines) if line.startswith("These give"))
    seen = []
    for line in lines[start + 1 : start + 3]:
        exec(line.strip(), {"lk": lk, "free": lambda _: seen.append(totals.free(x))})  # noqa: S102
    assert seen == [float(word) for word in lines[start].rstrip(":").split()[2::2]]


def test_an_output_that_changes_with_sums_rounded_once_is_named_and_raises_nothing(totals):
    found = lk.verify(totals.pinned, np.array([1e16, 1, -1e16, 1]), scale=1)
    assert (found.inaccurate, found.relative) == ({"result": 1.0}, {"result": 0.0})
    assert "write `fsum` for `sum`" in found.report


def test_a_call_that_fails_under_some_schedules_raises_the_report(totals, x):
    with pytest.raises(lk.Error, match=r"(?s)The run fails under \d+ of \d+ schedules.*failed: "):
        lk.verify(totals.fragile, x)


def test_a_call_that_always_fails_raises_as_the_call_does(totals):
    with pytest.raises(lk.RunError):
        lk.verify(totals.pick, [1.0], [5.0])


def test_wrong_arguments_are_named(totals, x):
    with pytest.raises(TypeError, match="`function` must be a function of a loaded program.*not Program"):
        lk.verify(totals, x)
    with pytest.raises(TypeError, match="scale"):
        lk.verify(totals.pinned, x)
    with lk.schedule(target="oracle"), pytest.raises((lk.Error, ValueError), match="oracle"):
        lk.verify(totals.free, x)


def test_ctrl_c_stops_it(totals):
    endless = totals.endless
    # The timer's thread runs only if the GIL is released.
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        lk.verify(endless, 0.5)
    timer.join()
