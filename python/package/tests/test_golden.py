"""The fixture `golden`."""

import subprocess
import sys

import lanekeeper as lk
import numpy as np
import pytest
from pytest_lanekeeper import Golden

PROGRAM = """package sales

func totals(amount Column, region Column) Record[total Column, all Float] {
    return {total: fsum(amount, key: region), all: fsum(amount)}
}

func loose(amount Column) Record[total Float] {
    return {total: sum(amount)}
}
"""


@pytest.fixture
def run(request, tmp_path, monkeypatch):
    """Checks one value, as a new run of a test in a scratch folder would."""
    monkeypatch.setattr(request.node, "path", tmp_path / "test_it.py")

    def run(value, name=None, *, update=False):
        golden = Golden(request.node, update=update)
        golden.check(value, name)
        return golden.path(name)

    return run


def difference(run, stored, now):
    run(stored, update=True)
    run(stored)
    with pytest.raises(AssertionError, match="--lane-update") as failure:
        run(now)
    return str(failure.value).splitlines()[:-2]


def moved(array, index):
    array = array.copy()
    array[index] = np.nextafter(array[index], array.dtype.type(np.inf))
    return array


def test_a_file_is_missing_then_written_then_compared(pytester, monkeypatch):
    monkeypatch.setenv("TOTAL", "0.1")
    pytester.makepyfile(
        test_risk="""
        import os
        def test_report(golden):
            golden.check(float(os.environ["TOTAL"]), name="var99")
        """
    )
    result = pytester.runpytest()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*test_risk.test_report.var99.golden does not exist. Write it with*--lane-update*"])
    pytester.runpytest("--lane-update").assert_outcomes(passed=1)
    pytester.runpytest().assert_outcomes(passed=1)
    stored = (pytester.path / "test_risk.test_report.var99.golden").read_text()

    monkeypatch.setenv("TOTAL", "0.10000000000000002")
    result = pytester.runpytest()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*`var99` differs by 1 ulp: it was 0.10000000000000001, and is 0.10000000000000002"])
    assert (pytester.path / "test_risk.test_report.var99.golden").read_text() == stored


def test_every_test_gets_a_safe_file_of_its_own(pytester):
    pytester.makepyfile(
        test_names="""
        import pytest
        CASES = ["a", "A", "a/b", "a-b", "../b", "", "é", "x" * 300, "x" * 301, "con:*?"]

        @pytest.mark.parametrize("case", CASES)
        def test_case(golden, case):
            golden.check(CASES.index(case))

        def test_names(golden):
            for index, name in enumerate(CASES):
                golden.check(index, name or None)

        class TestOne:
            def test_case(self, golden):
                golden.check(-1)

        class TestONE:
            def test_case(self, golden):
                golden.check(-2)
        """
    )
    pytester.runpytest("--lane-update").assert_outcomes(passed=13)
    pytester.runpytest("--rootdir", pytester.path.parent, pytester.path).assert_outcomes(passed=13)
    names = {path.name for path in pytester.path.glob("*.golden")}
    assert len({name.lower() for name in names}) == 22
    assert all(len(name) < 130 and name.replace("-", "").replace(".", "").isidentifier() for name in names)
    assert "test_names.test_case-a-62252e9e2425.golden" in names


def test_the_plugin_imports_neither_numpy_nor_the_package():
    script = "import sys, pytest_lanekeeper; print({'numpy', 'lanekeeper'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_stored_file_still_matches(run):
    run(0.0, "a b", update=True).write_text(
        "lanekeeper golden 2\n"
        "values\n"
        'output "a\\u0020b" replay float64[3] '
        "blake3:3df2a77b22ff320e28ad0ce3cdbc745bcce641ce47c8bdc4b2c01544c18c8f86\n"
        "  0 0\n  1 0.10000000000000001\n  2 0.30000000000000004\n"
        "end\n"
    )
    run([0.0, 0.1, 0.1 + 0.2], "a b")


CUBE = np.arange(1.0, 6001.0).reshape(10, 20, 30)
LONG = np.arange(1.0, 20001.0)


@pytest.mark.parametrize(
    ("stored", "now", "words"),
    [
        (CUBE, moved(CUBE, (1, 2, 3)), "differs by 1 ulp: element [1, 2, 3] was 664, and is 664.00000000000011"),
        (np.float32([1]), moved(np.float32([1]), 0), "differs by 1 ulp: element [0] was 1, and is 1.0000001192092896"),
        (0.0, -0.0, "differs by the sign of a zero: it was 0, and is -0"),
        ([np.nan, np.inf], [1.0, np.inf], "differs by NaN against a number: element [0] was nan, and is 1"),
        (CUBE, CUBE.reshape(10, 30, 20), "was float64[10,20,30], and is float64[10,30,20]"),
        (1.0, [1.0], "was float64[], and is float64[1]"),
        (np.float32(1), 1.0, "was float32[], and is float64[]"),
        (np.empty((0, 3)), np.empty((3, 0)), "was float64[0,3], and is float64[3,0]"),
        (LONG, moved(LONG, 1), "differs in elements that the file does not hold, so by an unknown amount"),
    ],
)
def test_a_failure_says_what_moved(run, stored, now, words):
    assert difference(run, stored, now) == [f"`value` {words}"]


def test_layout_and_byte_order_do_not_matter(run):
    run(CUBE, update=True)
    for same in [np.asfortranarray(CUBE), CUBE.astype(">f8"), CUBE[::-1].copy()[::-1], CUBE.astype(int)]:
        run(same)


def test_outputs_are_compared_with_their_labels(run):
    totals = lk.compile(PROGRAM).totals
    stored = totals([1.0, 2.0], ["east", "west"])
    assert difference(run, stored, totals([1.0, 2.0], ["east", "wild"])) == [
        '`total` has other labels: it lost "west", and gained "wild"'
    ]
    assert difference(run, stored, totals([1.0 + 2**-52, 2.0], ["east", "west"])) == [
        '`total` differs by 1 ulp: "east" in row 0 was 1, and is 1.0000000000000002'
    ]


def test_the_command_reads_the_file_and_blames_no_program(run, tmp_path):
    program = tmp_path / "half.lane"
    program.write_text("package half\nfunc main() Record[x Float] {\n    return {x: 0.5}\n}\n")
    path = run(0.25, "x", update=True)
    command = [sys.executable, "-m", "lanekeeper", "verify", program, "--golden", path]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 5
    assert f"The outputs differ from {path}.\n  `x` differs by" in result.stdout
    assert "fault" not in result.stdout


def test_an_approx_output_is_refused(run, tmp_path):
    with pytest.raises(AssertionError, match="cannot hold `total`, which is approx"):
        run(lk.compile(PROGRAM).loose([1.0, 2.0]), update=True)
    assert list(tmp_path.iterdir()) == []


def test_a_name_that_is_used_again_must_have_the_same_bits(run, request):
    golden = Golden(request.node, update=True)
    golden.check(1.0)
    golden.check(1.0)
    with pytest.raises(AssertionError, match="Give each value a `name`"):
        golden.check(2.0)
    run(1.0)


def test_an_update_mends_a_damaged_file_and_leaves_another_kind_alone(run):
    path = run(1.0, update=True)
    path.write_text(path.read_text().removesuffix("end\n"))
    with pytest.raises(AssertionError, match="is damaged at line 4"):
        run(1.0)
    run(1.0, update=True)
    run(1.0)
    path.write_text("notes")
    with pytest.raises(AssertionError, match="is not a golden file"):
        run(1.0, update=True)
    assert path.read_text() == "notes"


@pytest.mark.parametrize("value", ["text", None, {"a": 1.0}, [1j], np.ma.array([1.0], mask=True), [2**53 + 1]])
def test_what_is_not_exactly_real_is_refused(run, value):
    with pytest.raises((TypeError, ValueError), match="value"):
        run(value, update=True)


def test_the_package_stays_whole_when_pytester_puts_the_modules_back(pytester):
    pytester.makepyfile(
        test_outer=f"""
        import lanekeeper as lk
        import numpy
        import pytest

        def test_outer(pytester, golden):
            pytester.makepyfile(test_inner="def test_inner(golden): golden.check(1.0)")
            pytester.runpytest("--lane-update").assert_outcomes(passed=1)
            golden.check(lk.compile({PROGRAM!r}).totals([1.0], ["east"]))
            with pytest.raises(lk.ContractError):
                lk.compile("package")
        """
    )
    pytester.runpytest_subprocess("-p", "pytester", "--lane-update").assert_outcomes(passed=1)
