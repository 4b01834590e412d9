"""Threads, child processes and Ctrl-C."""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import lanekeeper as lk
import numpy as np

TEXT = """package p
func total(x Column) replay Float { return sum(x) }
func main() Float { return iterate(times: 2147483647, from: 1, with: (x, tick) => sin(x) + cos(x)) }
"""
PROGRAM = lk.compile(TEXT)
# This many rows are shared among threads.
X = np.random.default_rng(2).standard_normal(400_000)
PRELUDE = f"""import os, signal, threading
import lanekeeper as lk, numpy as np
program = lk.compile({TEXT!r})
x = np.arange(400_000) / 7
expected = program.total(x)
"""


def run_script(script):
    subprocess.run([sys.executable, "-c", PRELUDE + script], check=True, timeout=60)


def test_many_threads_share_a_function():
    parts = [X[: 10 + index % 70] for index in range(200)] + [X] * 4
    with ThreadPoolExecutor(8) as pool:
        totals = list(pool.map(PROGRAM.total, parts))
    assert totals == list(map(lk.compile(TEXT).total, parts))


def test_a_spawned_child_needs_none_of_the_programs_files(tmp_path):
    (tmp_path / "lib.lane").write_text(TEXT)
    (tmp_path / "m.lane").write_text('package m\nimport "lib.lane"\nfunc f(x Column) Float { return p.total(x) }')
    loaded = lk.load(tmp_path / "m.lane")
    (tmp_path / "lib.lane").write_text("changed")
    (tmp_path / "m.lane").unlink()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        for function in loaded.f, PROGRAM.total:
            assert pool.apply_async(function, [X[:999]]).get(60) == PROGRAM.total(X[:999])


def test_a_child_that_is_forked_during_a_call_can_call():
    run_script("""
def keep_calling():
    while True:
        program.total(x)

for attempt in range(8):
    if attempt == 1:
        threading.Thread(target=keep_calling, daemon=True).start()
    if (child := os.fork()) == 0:
        signal.alarm(20)
        os._exit(program.total(x) != expected)
    assert os.waitpid(child, 0)[1] == 0
""")


def test_ctrl_c_stops_a_call_that_has_released_the_gil():
    run_script("""
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    program.main()
except KeyboardInterrupt:
    assert program.total(x) == expected
else:
    raise AssertionError
""")


def test_ctrl_c_stops_the_command(tmp_path):
    (tmp_path / "p.lane").write_text(TEXT)
    command = [sys.executable, "-m", "lanekeeper", "run", tmp_path / "p.lane"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env={**os.environ, "LANE_LOG": "debug"}) as lane:
        try:
            # The handler is in place before a job is opened.
            assert any("open_job" in line for line in lane.stderr)
            lane.send_signal(signal.SIGINT)
            assert lane.wait(30) == 130
        finally:
            lane.kill()
