"""Every form that an argument may take, and those that are refused."""

import datetime
import subprocess
import sys
import tracemalloc
from decimal import Decimal

import lanekeeper as lk
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

PROGRAM = lk.compile("""package forms
func number(x Float) Float { return x }
func column(x Column) Column { return x }
func matrix(x Matrix) Matrix { return x }
func total(x Column) Float { return fsum(x) }
func by_key(k Column, x Column) Record[total Column] { return {total: fsum_by(x, key: k)} }
func by_field(t Record[k Column, unit_price Column]) Record[total Column] {
    return {total: fsum_by(t.unit_price, key: t.k)}
}
func by_itself(t Record[k Column]) Record[total Column] { return {total: fsum_by(t.k, key: t.k)} }
""")
X = np.arange(12.0)
LONG = "a text of over twelve bytes"
DAY = datetime.date(1998, 9, 2)
MORNING = datetime.datetime(1998, 9, 2, 6)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), offset=1)


@pytest.mark.parametrize(
    "array",
    [X[::3], X[::-1], unaligned(X), X.astype(">f8"), np.frombuffer(X.tobytes()), np.broadcast_to(2.0, 4), X > 5]
    + [X.astype(dtype) for dtype in ("f2", "f4", np.longdouble, "i1", ">u8", object)]
    + [np.array([2**62, -(2**63)])],
)
def test_any_layout_and_any_exact_dtype_is_taken(array):
    assert PROGRAM.column(array).tolist() == array.tolist()


def test_a_matrix_is_taken_in_any_form():
    m = X.reshape(3, 4)
    frames = [pd.DataFrame(m), pl.DataFrame(m), pa.table(list(m.T), names=list("abcd"))]
    for form in [m, np.asfortranarray(m), m[::-1].copy()[::-1], m.astype(int), m.tolist(), *frames]:
        assert np.array_equal(PROGRAM.matrix(form), m)


def test_a_number_is_taken_in_any_form():
    for form in 3, 3.0, np.float32(3), np.uint8(3), np.array(3.0), Decimal(3):
        assert PROGRAM.number(form) == 3


def test_contiguous_float64_is_not_copied():
    x = np.ones(200_000)
    for form in x, pd.Series(x), pl.Series(x), pa.array(x):
        tracemalloc.start()
        total, (_, peak) = PROGRAM.total(form), tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert total == len(x) and peak < x.nbytes / 4


@pytest.mark.parametrize(
    ("function", "value", "message"),
    [
        ("column", np.empty(0), "empty"),
        ("column", [], "empty"),
        ("column", pa.chunked_array([], pa.float64()), "empty"),
        ("matrix", np.empty((3, 0)), "empty"),
        ("column", np.array(1.0), "0-D"),
        ("column", np.ones((2, 2)), r"shape \(2, 2\)"),
        ("matrix", X, "2-D array"),
        ("matrix", [[1, 2], [3]], "1 elements"),
        ("number", X, "one number"),
        ("number", "1", "str"),
        ("number", None, "NoneType"),
        ("number", 2**53 + 1, "9007199254740993"),
        ("number", 10**400, "too large"),
        ("column", "text", "str"),
        ("column", X + 1j, "complex"),
        ("column", np.ma.masked_less(X, 1), "masked"),
        ("column", np.array([2**53 + 1]), "9007199254740993"),
        ("column", np.array([2**63 - 1]), "9223372036854775807"),
        ("column", np.array([2**64 - 1], "u8"), "18446744073709551615"),
        ("column", [0.5, 2**53 + 1], "9007199254740993"),
        ("column", [1, "a"], "str in row 1"),
        ("column", [1.0, None], "null in row 1"),
        ("column", pd.Series([1, None], dtype="Int64"), "null in row 1"),
        ("column", pd.Series(["a", None]), "null in row 1"),
        ("column", pd.Series(["a", None], dtype="category"), "null in row 1"),
        ("column", np.array([0, "NaT"], "M8[s]"), "null in row 1"),
        ("column", pl.Series([1.0, None]), "null in row 1"),
        ("column", pa.chunked_array([[1.0], pa.array([None, 2.0, None])[1:]]), "null in row 2"),
        ("column", pa.nulls(2), "null in row 0"),
        ("column", pa.array([[1.0]]), "nested"),
    ],
)
def test_a_refusal_names_the_parameter_and_what_came(function, value, message):
    with pytest.raises((TypeError, ValueError), match=f"`x.*{message}"):
        getattr(PROGRAM, function)(value)


@pytest.mark.parametrize("cell", [1.0, 1, "a"])
def test_a_huge_view_is_refused_at_once(cell):
    with pytest.raises(MemoryError, match="`x`"):
        PROGRAM.column(np.broadcast_to(cell, 10**12))


@pytest.mark.parametrize(
    ("column", "numbers"),
    [
        (pa.array([9, 1, 2], pa.int16())[1:], [1, 2]),
        (pa.array([False] * 9 + [True, False])[9:], [1, 0]),
        (pa.chunked_array([[0.5], [], [1.5]]), [0.5, 1.5]),
        (pa.array([Decimal("-0.1")], pa.decimal128(5, 2)), [-0.1]),
        (pa.array([Decimal("-0.1")], pa.decimal256(50, 2)), [-0.1]),
        (pa.array([7.5, 2.5]).dictionary_encode(), [7.5, 2.5]),
        (pl.Series([DAY]), [10471]),
        (pl.Series([MORNING]), [10471.25]),
        (pd.Series([MORNING]).dt.tz_localize(datetime.timezone(datetime.timedelta(hours=6))), [10471]),
        (pd.Series([1, 2], dtype="UInt8"), [1, 2]),
        (pd.Series([1, 2], dtype="int64[pyarrow]"), [1, 2]),
        (pd.Series([np.nan, 1]), [np.nan, 1]),
        ([DAY, MORNING], [10471, 10471.25]),
    ],
)
def test_columns_of_other_libraries_become_numbers(column, numbers):
    np.testing.assert_array_equal(PROGRAM.column(column), numbers)


TEXTS = ["é", LONG, "é"]


@pytest.mark.parametrize(
    "keys",
    [TEXTS, np.array(TEXTS), pd.Series(TEXTS), pd.Series(TEXTS, dtype=object), pl.Series(TEXTS)]
    + [pd.Categorical(TEXTS, ["é", "unused", LONG]), pl.Series(TEXTS, dtype=pl.Categorical)]
    + [pa.array(["cut", *TEXTS], kind)[1:] for kind in (pa.string(), pa.large_string(), pa.string_view())]
    + [pa.chunked_array([pa.array(part).dictionary_encode() for part in (TEXTS[:1], TEXTS[1:])])],
)
def test_texts_and_categories_become_a_key(keys):
    out = PROGRAM.by_key(keys, [1, 2, 4])
    assert (out.labels["total"], out["total"].tolist()) == ([LONG, "é"], [2, 5])


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        ([10, 9], ["9", "10"]),
        ([2**53 + 1, 2**53], ["9007199254740992", "9007199254740993"]),
        ([True, False], ["false", "true"]),
        ([MORNING, datetime.datetime(1998, 9, 2)], ["1998-09-02", "1998-09-02T06:00:00"]),
        ([Decimal("10.50"), Decimal("0.10")], ["0.1", "10.5"]),
    ],
)
def test_a_field_has_the_labels_that_it_has_in_a_file(frame, cells, labels):
    out = PROGRAM.by_field(frame({"unread": [[1], None], "K": cells, "Unit Price": [1.0, 2.0]}))
    assert (out.labels["total"], out["total"].tolist()) == (labels, [2, 1])


def test_a_field_gives_both_its_numbers_and_its_labels():
    out = PROGRAM.by_itself({"k": [DAY, DAY]})
    assert (out.labels["total"], out["total"].tolist()) == (["1998-09-02"], [20942])


def test_a_table_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match="`t`.*no column.*unit_price"):
        PROGRAM.by_field({"k": ["a"], "price": [1]})
    with pytest.raises(TypeError, match="`t.unit_price` holds texts"):
        PROGRAM.by_field({"k": ["a"], "unit_price": ["1.5"]})
    with pytest.raises(TypeError, match="`t` is of type list.*k, unit_price"):
        PROGRAM.by_field([1])


def test_pandas_needs_no_pyarrow_and_nothing_else_is_imported():
    script = """import sys
sys.modules["pyarrow"] = None
import lanekeeper as lk
f = lk.compile("package p func f(t Record[k Column, x Column]) Column { return fsum_by(t.x, key: t.k) }").f
columns = {"k": ["b", "a"], "x": [1, 2]}
assert f(columns).tolist() == [2, 1] and not {"pandas", "polars"} & set(sys.modules)
import pandas
assert f(pandas.DataFrame(columns).set_index("k")).tolist() == [2, 1]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
