"""Tests of `lane verify` on Python scripts: `verify_scripts.py LANE TEST`, in an empty folder.

In a script, `# origin of NAME` marks the statement that must be blamed for that output.
"""

import json
import os
import re
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

LANE = sys.argv[1]
# With this set, no test could see a stray `__pycache__`.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def write(text, name="main.py"):
    Path(name).write_text(textwrap.dedent(text).lstrip("\n"))


def command(*words):
    return [LANE, "verify", "main.py", "--python-path", sys.executable, *words]


def verify(status, *words):
    done = subprocess.run(command("--format", "json", *words), capture_output=True, text=True, check=False)
    assert done.returncode == status, done
    return json.loads(done.stdout)


def assert_origins(report):
    marked = {
        name: [path.name, number]
        for path in Path().glob("*.py")
        for number, line in enumerate(path.read_text().splitlines(), 1)
        for name in re.findall(r"# origin of (\w+)", line)
    }
    moved = [output for output in report["outputs"] if output["patterns"] > 1]
    blamed = {it["name"]: it["origin"] and [it["origin"]["path"], it["origin"]["line"]] for it in moved}
    assert blamed == marked, (blamed, marked)


def origins():
    write(
        """
        import random, time

        class Model:
            def __init__(self):
                self.started = time.time()
                self.weight = random.random()  # origin of field
                self.size = 3

        def timed():
            started = time.perf_counter()
            value = random.random()  # origin of unpacked
            return time.perf_counter() - started, value

        def draws():
            for _ in range(3):
                yield random.random()  # origin of generated
        """,
        "model.py",
    )
    write(
        """
        import random, time
        from concurrent.futures import ThreadPoolExecutor
        from model import Model, draws, timed

        def task(number):
            time.sleep(random.random() / 1000)
            return number + random.random()  # origin of pooled

        started = time.perf_counter()
        model = Model()
        field = model.weight * model.size  # lane: replay
        steady = model.size + 1  # lane: replay
        _, value = timed()
        unpacked = 2 * value  # lane: replay
        generated = sum(draws())  # lane: replay
        stats = {"time": started, "items": list(range(20))}
        alias = stats["items"]
        random.shuffle(alias)  # origin of mutated
        mutated = stats["items"][:]  # lane: replay
        count = 0
        for _ in range(60):
            if random.random() < 0.5:  # origin of controlled
                count += 2**_
        controlled = count + 1  # lane: replay
        with ThreadPoolExecutor(2) as pool:
            pooled = sum(pool.map(task, range(4)))  # lane: replay
        total = 0.0
        for step in range(300_000):
            elapsed = started + step
            if step == 200_000:
                total += random.random()  # origin of late
            total += 1.0
        late = total / 2  # lane: replay
        """
    )
    assert_origins(verify(5))
    assert sorted(os.listdir()) == ["main.py", "model.py"]


def workers_and_commands():
    write(
        """
        import os, sys
        import numpy as np

        names = list({f"name{n}" for n in range(3)} - {"name0", "name1"})
        values = np.empty(1001)
        values[:] = np.random.default_rng(1).random(1001) - 0.5
        parts = np.array_split(values, os.cpu_count())  # origin of stdout
        print(sys.argv[1:], [part.sum().hex() for part in parts])
        """
    )
    report = verify(5, "--", "it's $HOME; *", "--update")
    assert_origins(report)
    (output,) = report["outputs"]
    assert output["causes"] == ["workers"], output
    one, other = (subprocess.check_output(line, shell=True, text=True) for line in output["commands"])
    assert one != other and one.startswith("""["it's $HOME; *", '--update']"""), one


def no_false_alarms():
    write(
        """
        import dataclasses, multiprocessing, os, sys, time
        from concurrent.futures import ThreadPoolExecutor

        @dataclasses.dataclass
        class Result:
            names: set
            sizes: dict

        SCALE = 0.1  # lane: replay

        def scaled(number):  # lane: replay
            return number * SCALE

        if __name__ == "__main__":
            assert sys.argv == ["main.py"] and sys.path[0] == os.getcwd() and sys.stdin.read() == ""
            assert __file__ == os.path.abspath("main.py") and sys._getframe().f_lineno == 16
            names = {f"name{n}" for n in range(20)}
            result = Result(names, {name: len(name) for name in names})  # noqa  # lane: replay
            lines = iter(names)  # lane: assume
            # started = time.time()  # lane: replay
            with ThreadPoolExecutor(os.cpu_count()) as threads:
                list(threads.map(scaled, range(20)))
            with multiprocessing.get_context("spawn").Pool() as pool:
                pool.map(scaled, range(20, 30))
            print(time.time())
        """
    )
    report = verify(0)
    assert [output["name"] for output in report["outputs"]] == ["SCALE", "scaled", "result"], report
    assert any("`lines`" in note for note in report["notes"]), report


def failures():
    write(
        """
        def unused():
            return 1  # lane: replay
        lazy = (n for n in range(3))  # lane: replay
        assert list(lazy) == [0, 1, 2]
        size = 3  # lane: exact
        """
    )
    assert [failure["place"]["line"] for failure in verify(4)["failures"]] == [5, 2, 3]
    write("size = 3  # lane: replay\nraise ValueError('no data')\n")
    (failure,) = verify(4)["failures"]
    assert failure["place"]["line"] == 2 and failure["stderr"].endswith("ValueError: no data"), failure
    assert "run_script" not in failure["stderr"]


def golden_files():
    write(
        """
        import sys
        for step in range(2):
            row = [step, float(sys.argv[1])]  # lane: replay
        table = {"name": sys.argv[1], "sizes": {1, 2}, "row": (0.5, None, True)}  # lane: replay
        """
    )
    assert subprocess.run(command("--golden", "g"), capture_output=True, check=False).returncode == 3
    assert verify(0, "--golden", "g", "--update", "--", "0.1")["golden"]["status"] == "written"
    stored = Path("g").read_text()
    assert "output row replay float64[2,2]" in stored
    # Users' golden files hold such hashes, so these numbers must never change.
    assert "  0 1353992716\n  1 2318539754\n" in stored, stored
    mismatches = verify(5, "--golden", "g", "--", "0.10000000000000002")["golden"]["mismatches"]
    assert [(it["name"], it["ulps"]) for it in mismatches] == [("row", 1), ("table#hash", None)], mismatches


def cleanup():
    write(
        """
        import os, subprocess, sys, time
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
        with open("pids.part", "w") as file:
            print(os.getpid(), child.pid, file=file)
        os.rename("pids.part", "pids")
        time.sleep(60)
        """
    )

    def wait_until(condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def has_ended(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
        except OSError:
            return True

    os.mkdir("tmp")
    for number, status in [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)]:
        lane = subprocess.Popen(command(), env={**os.environ, "TMPDIR": os.path.abspath("tmp")})
        wait_until(Path("pids").exists)
        lane.send_signal(number)
        assert lane.wait() == status
        wait_until(lambda: all(map(has_ended, Path("pids").read_text().split())) and not os.listdir("tmp"))
        os.remove("pids")


def digests():
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(__file__).parent.parent / "python/verify/probe"))
    import numpy as np
    import pandas as pd
    import polars as pl
    from lanekeeper_probe.digests import Reader

    def forms(last):
        matrix = np.array([[0.1, 0.2], [0.3, last]])
        yield matrix, np.asfortranarray(matrix)
        yield matrix[:, 1], matrix[:, 1].copy()
        yield matrix.astype(np.longdouble), matrix.T.astype(np.longdouble).T
        yield np.array([last, np.nan]), np.array([last, -np.nan])
        yield np.ma.array([last, 1], mask=[0, 1]), np.ma.array([last, 2], mask=[0, 1])
        yield pd.DataFrame({"x": [last], "k": ["a"]}), pd.DataFrame({"x": [last]}).assign(k="a")
        yield pl.DataFrame({"x": [0.1, last]}), pl.concat([pl.DataFrame({"x": [it]}) for it in (0.1, last)])
        yield {"a": last, "b": {1, 9}}, {"b": {9, 1}, "a": last}

    for (value, twin), (moved, _) in zip(forms(0.4), forms(np.nextafter(0.4, 1)), strict=True):
        assert Reader().digest(value) == Reader().digest(twin) != Reader().digest(moved), value
    assert Reader().digest(0.0) != Reader().digest(-0.0)


globals()[sys.argv[2]]()
