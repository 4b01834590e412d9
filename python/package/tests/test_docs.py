"""Holds the Python in the README, docs/python.md and examples/ against the package."""

import doctest
import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[3]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_transcripts_show_what_python_prints(page, tmp_path, monkeypatch):
    """A page's transcripts run in turn, beside the examples and the page's programs, each under its package's name."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for program in blocks(page, "lane"):
        package = re.search(r"^package (\w+)", program, re.MULTILINE)[1]
        (tmp_path / f"{package}.lane").write_text(program, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    transcript = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(
        transcript
    )
    assert attempted > 0 and failed == 0


def test_the_example_of_the_fixture_writes_the_file_that_the_page_names(pytester):
    [example] = [block for block in blocks("docs/python.md", "python") if "golden.check" in block]
    pytester.makepyfile(test_sums=example)
    pytester.runpytest("--lane-update").assert_outcomes(passed=1)
    pytester.runpytest().assert_outcomes(passed=1)
    assert (pytester.path / "test_sums.test_totals.sum.golden").is_file()


def test_the_risk_example_agrees_with_numpy(capsys):
    example = runpy.run_path(str(ROOT / "examples/risk_in_python.py"), run_name="__main__")
    figures, report = capsys.readouterr().out.split("\n\n", 1)
    loss = -example["made_up_returns"](250, 4) @ [0.4, 0.3, 0.2, 0.1]
    var = np.quantile(loss, 0.95)
    expected = {"volatility": loss.std(ddof=1), "var": var, "shortfall": loss[loss >= var].mean(), "mean": -loss.mean()}
    found = {name: float(value) for name, _, value in map(str.split, figures.splitlines())}
    assert found == pytest.approx(expected, rel=1e-10)
    assert report.endswith("3 promises kept\n")
