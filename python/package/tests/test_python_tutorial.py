"""Follows docs/python-tutorial.md as a reader would, and guards its script as docs/automation.md says."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs"

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the transcripts are for a POSIX shell")


def shell(command, folder):
    """Runs a command where this Python and its `lane` come first on the PATH."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        command,
        shell=True,
        check=False,
        cwd=folder,
        env={**os.environ, "PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def fits(shown, printed):
    """A `…` stands for any text in its line, and a line that is only `…` for any lines."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "…" else ".*".join(map(re.escape, line.split("…"))) + r"\n"
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, "".join(line.rstrip() + "\n" for line in printed.splitlines())) is not None


def follow(folder):
    """Replays the transcripts. A block of Python or a diff is for the last file that the text above it names."""
    parts = (DOCS / "python-tutorial.md").read_text(encoding="utf-8").split("```")
    for text, block in zip(parts[::2], parts[1::2], strict=False):
        kind, body = block.split("\n", 1)
        if kind == "console":
            for step in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:]:
                command, shown = step.split("\n", 1)
                printed = shell(command, folder).stdout
                assert fits(shown, printed), f"`{command}` prints:\n{printed}\nbut the tutorial shows:\n{shown}"
            continue
        file = folder / re.findall(r"`(\w+\.py)`", text)[-1]
        if kind == "diff":
            removed, added = (line[1:] for line in body.splitlines())
            body = file.read_text(encoding="utf-8").replace(removed, added)
        file.write_text(body, encoding="utf-8")


def test_the_tutorial_ends_with_a_script_that_the_hook_and_the_golden_file_guard(tmp_path):
    follow(tmp_path)
    hook = re.search(r"entry: (lane check .*)", (DOCS / "automation.md").read_text(encoding="utf-8"))[1]
    assert shell(hook, tmp_path).returncode == 0

    script = tmp_path / "pnl.py"
    fixed = script.read_text(encoding="utf-8")
    script.write_text(fixed.replace("lk.matmul(exposures, returns)", "exposures @ returns"), encoding="utf-8")
    assert shell(hook, tmp_path).returncode == 1

    # This sum has no known cause either, but it adds in another order, which only the golden file can tell.
    script.write_text(fixed.replace("lk.matmul(exposures, returns)", "sum(exposures * returns)"), encoding="utf-8")
    assert shell(hook, tmp_path).returncode == 0
    assert "1 failed" in shell("pytest -q", tmp_path).stdout
