"""Loading programs, calling their functions, and what comes back."""

import contextvars
import inspect
import json
import os
import pickle
import pydoc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import lanekeeper as lk
import numpy as np
import pytest
from lanekeeper import _native

LANE = [sys.executable, "-m", "lanekeeper"]
PROGRAM = lk.compile("""package calls
// Scales <b>each</b> row.
func scaled(x Column, lambda Float) Column { return x * lambda }
func pinned(x Column) replay Float { return sum(x) }
func free(x Column) Float { return sum(x) }
func counted(n Float, step Float) Column { return indices(count: n) * step }
func longer(x Column) Float { return x + 1 }
func wider(m Matrix) Column { return m + 1 }
func narrow(x Column) Matrix { return x + 1 }
func twice(x Column) Record[a Column, b Column, same Column] { return {a: x + 1, b: x + 1, same: x} }
func picked(x Column, at Column) Column { return gather(x, at: at) }
func totals(t Record[region Column, kind Column, price Column]) replay Record[total Column, all Float] {
    return {total: sum_by(t.price, key: key(t.region, t.kind)), all: sum(t.price)}
}
""")
REJECTED = "package p\nfunc main() Float {\n    approx s := sum([0.1, 0.2])\n    exact t := s\n    return t\n}\n"
X = np.random.default_rng(1).standard_normal(5000) * 1e6
SALES = {"region": ["west", "<i>", "west"], "kind": ["a", "b", "a"], "price": [1.0, 2.0, 4.0]}


def lane(*words, **options):
    return subprocess.run(
        [*LANE, *words], capture_output=True, encoding="utf-8", errors="replace", check=False, **options
    )


def test_a_loaded_program_finds_its_files_beside_it_and_has_the_commands_bits(tmp_path):
    np.save(tmp_path / "x.npy", X)
    (tmp_path / "lib.lane").write_text("package lib\nfunc total(x Column) Float { return sum(x, order: tree) }")
    path = tmp_path / "main.lane"
    path.write_text('package m\nimport "lib.lane"\nfunc main() Float { return lib.total(source(file: "x.npy")) }')
    main = lk.load(path).main
    assert main() == float(lane("run", path).stdout)
    np.save(tmp_path / "x.npy", np.ones_like(X))
    assert main() == len(X)


def test_a_rejected_program_has_the_commands_report_and_diagnostics(tmp_path):
    path = tmp_path / "bad.lane"
    path.write_text(REJECTED)
    with pytest.raises(lk.ContractError) as caught:
        lk.load(path)
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error) + "\n" == lane("check", path).stderr
    assert error.diagnostics == json.loads(lane("check", "--format", "json", path).stdout)["diagnostics"] != []
    with pytest.raises(FileNotFoundError):
        lk.load(tmp_path / "absent.lane")
    with pytest.raises(OSError, match="not a regular file"):
        lk.load(tmp_path)


def test_the_checkers_warnings_are_python_warnings():
    with pytest.warns(lk.ProgramWarning, match="unstable-decision") as caught:
        lk.compile("package p\nfunc main() Float { return sum(indices(count: 999) / 7) == 1 }")
    assert caught[0].filename == __file__


def test_a_failed_run_names_the_place_and_the_row():
    with pytest.raises(lk.RunError, match="row 1") as caught:
        PROGRAM.picked([1.0, 2.0], [0, 7])
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.line, error.fault) == (11, "bad-index")
    assert "<string>:11:" in str(error)
    with pytest.raises(MemoryError) as caught:
        PROGRAM.counted(1e12, 1)
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), lk.RunError)


def test_a_panic_is_an_ordinary_exception():
    labels_without_texts = [("k", [], np.zeros(2, np.uint32))]
    with pytest.raises(lk.InternalError, match="bug in Lanekeeper"):
        _native.text_tables([("x", "exact", np.ones((2, 1)), labels_without_texts)], 80)


def test_arguments_go_by_position_or_by_name():
    for result in PROGRAM.scaled(X, 2), PROGRAM.scaled(lambda_=2, x=X), PROGRAM.scaled(X, **{"lambda": 2}):
        assert np.array_equal(result, X * 2)
    for args, kwargs, message in [((X,), {}, "lambda_"), ((X, 1.0, 1.0), {}, "too many"), ((X,), {"y": 1}, "'y'")]:
        with pytest.raises(TypeError, match=message):
            PROGRAM.scaled(*args, **kwargs)


def test_programs_and_functions_describe_themselves():
    assert str(inspect.signature(PROGRAM.scaled)) == "(x, lambda_)"
    page = pydoc.render_doc(PROGRAM.scaled)
    assert "func scaled(x Column, lambda Float) Column" in page and "Scales <b>each</b> row." in page
    assert "totals" in dir(PROGRAM) and "func pinned" in repr(PROGRAM) and "func pinned" in pydoc.render_doc(PROGRAM)
    assert "&lt;b&gt;each" in PROGRAM._repr_html_()
    with pytest.raises(AttributeError, match="did you mean `scaled`"):
        PROGRAM.scaledd()


def test_a_result_takes_the_next_form_that_holds_it():
    assert type(PROGRAM.longer([1.0])) is float
    assert PROGRAM.longer([1.0, 2.0]).shape == (2,)
    assert PROGRAM.wider(np.ones((3, 2))).shape == (3, 2)
    assert PROGRAM.wider(np.ones((1, 1))).shape == (1,)
    assert PROGRAM.narrow([1.0, 2.0]).shape == (2, 1)


def test_results_are_writable_and_share_no_memory():
    x = X.copy()
    out = PROGRAM.twice(x)
    out["a"][:] = out["same"][:] = 0
    assert np.array_equal(x, X) and np.array_equal(out["b"], X + 1)


def test_every_nan_leaves_with_the_same_bits():
    assert PROGRAM.twice([-np.nan, 1.0])["same"].view(np.uint64)[0] == 0x7FF8 << 48
    assert np.float64(PROGRAM.pinned([np.inf, -np.inf])).view(np.uint64) == 0x7FF8 << 48


def test_outputs_have_classes_labels_and_tables():
    out = pickle.loads(pickle.dumps(PROGRAM.totals(SALES)))
    assert out == {"total": [2.0, 5.0], "all": 7.0}
    assert out.classes == {"total": "replay", "all": "replay"}
    assert out.labels == {"total": [("<i>", "b"), ("west", "a")]}
    with pytest.raises(TypeError):
        out["all"] = 1
    frame = out.to_pandas()
    assert frame.index.names == ["region", "kind"] and frame.loc[("west", "a")].tolist() == [5.0, 7.0]
    assert out.to_polars("total").rows() == [("<i>", "b", 2.0), ("west", "a", 5.0)]
    assert "west" in repr(out)
    assert "<td>&lt;i&gt;</td>" in out._repr_html_() and "<i>" not in out._repr_html_()


def test_a_function_is_planned_once_for_each_set_of_shapes():
    counted = pickle.loads(pickle.dumps(PROGRAM.counted))
    for n, step in [(3, 1), (3, 2), (4, 2), (3, 5), (4, 7)]:
        assert np.array_equal(counted(n, step), PROGRAM.counted(n, 1) * step)
    assert counted._native.plan_count() == 2
    for n in range(1, 80):
        assert len(counted(n, 1)) == n
    assert counted._native.plan_count() == 64


def test_a_plan_keeps_no_array_alive():
    x = X[:77].copy()
    references = sys.getrefcount(x)
    PROGRAM.pinned(x)
    assert sys.getrefcount(x) == references


def test_schedules_move_only_free_bits_and_nest():
    pinned, free = set(), {}
    for workers in range(1, 6):
        with lk.schedule(workers=workers), lk.schedule(simd="scalar", tile=64):
            pinned.add(PROGRAM.pinned(X))
            free[workers] = PROGRAM.free(X)
        with lk.schedule(workers=workers, target="device", seed=workers):
            pinned.add(PROGRAM.pinned(X))
    assert len(pinned) == 1 and len(set(free.values())) > 1
    with lk.schedule(target="oracle"):
        assert PROGRAM.free(X) == np.cumsum(X)[-1]


def test_a_schedule_is_local_to_its_thread_or_task():
    default = PROGRAM.free(X)
    with ThreadPoolExecutor(1) as pool, lk.schedule(target="oracle"):
        assert PROGRAM.free(X) != default
        assert pool.submit(PROGRAM.free, X).result() == contextvars.Context().run(PROGRAM.free, X) == default
    assert PROGRAM.free(X) == default


@pytest.mark.parametrize(
    ("name", "value"),
    [("workers", 0), ("workers", 1.5), ("simd", "mmx"), ("target", "mpi"), ("tile", -1), ("seed", "")],
)
def test_a_wrong_option_is_refused_by_name(name, value):
    with pytest.raises((TypeError, ValueError), match=f"`{name}` is"):
        lk.schedule(**{name: value})


def test_the_command_has_the_binarys_statuses_and_needs_no_numpy(tmp_path):
    assert lane("--version").stdout == f"lane {lk.__version__}\n"
    assert lane("check", "-", input=REJECTED).returncode == 1
    assert lane("check", os.fsdecode(b"\xff.lane"), cwd=tmp_path).returncode == 3
    assert lane("lsp", input="").returncode == 1
    imports = lane("--version", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "lanekeeper" in imports and "numpy" not in imports
