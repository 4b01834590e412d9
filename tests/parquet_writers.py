"""Reads the Parquet files that PyArrow, Polars, pandas and DuckDB write, and compares with PyArrow's values.

Usage: parquet_writers.py LANE, in a scratch folder.
"""

import subprocess
import sys
from datetime import date
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 600
MISSING = -7.5
UNITS_PER_DAY = {"s": 86_400, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}


def sample():
    random = np.random.default_rng(1)

    def column(values, kind):
        return pa.array(values, kind, mask=random.random(ROWS) < 0.1)

    def integers(limit):
        return random.integers(-limit, limit, ROWS).tolist()

    def decimals(digits, scale):
        texts = ("".join(map(str, random.integers(0, 10, random.integers(1, digits + 1)))) for _ in range(ROWS))
        values = [Decimal(f"{random.choice(['', '-'])}{text}e-{scale}") for text in texts]
        return column(values, pa.decimal128(digits, scale))

    modes = random.choice(["AIR", " RAIL ", "", "Åland", "a text of more than 15 bytes"], ROWS)
    return pa.table(
        {
            "flag": column(random.random(ROWS) < 0.5, pa.bool_()),
            "tiny": column(integers(128), pa.int8()),
            "unsigned": column(random.integers(0, 2**32, ROWS), pa.uint32()),
            "whole": column(integers(2**53), pa.int64()),
            "single": column(random.normal(size=ROWS).astype(np.float32), pa.float32()),
            "double": pa.array(random.normal(size=ROWS)),
            "discount": column(random.integers(0, 11, ROWS) / 100, pa.float64()),
            "cents": decimals(9, 2),
            "price": decimals(15, 2),
            "precise": decimals(18, 9),
            "wide": decimals(38, 10),
            "day": column(integers(20_000), pa.date32()),
            "ms": column(integers(2 * 10**12), pa.timestamp("ms")),
            "us": column(integers(2 * 10**15), pa.timestamp("us", "UTC")),
            "ns": column(integers(2 * 10**18), pa.timestamp("ns")),
            "mode": column(modes, pa.string()),
            "name": pa.array([f"n{number}" for number in integers(400)]),
            "category": pa.DictionaryArray.from_arrays(
                column(random.integers(1, 3, ROWS), pa.int8()), ["unused", "low", "high"]
            ),
            "nothing": pa.nulls(ROWS),
        }
    )


def writers(table):
    def with_duckdb(options):
        return lambda path: duckdb.from_arrow(table).query("t", f"copy t to '{path}' (format parquet{options})")

    def with_pyarrow(**options):
        return lambda path: pq.write_table(table, path, **options)

    encodings = {
        "whole": "DELTA_BINARY_PACKED",
        "day": "DELTA_BINARY_PACKED",
        "double": "BYTE_STREAM_SPLIT",
        "price": "BYTE_STREAM_SPLIT",
        "mode": "DELTA_LENGTH_BYTE_ARRAY",
        "name": "DELTA_BYTE_ARRAY",
    }
    small = {"row_group_size": 250, "data_page_size": 100, "write_batch_size": 50}
    frame = table.to_pandas(types_mapper=lambda kind: None if pa.types.is_dictionary(kind) else pd.ArrowDtype(kind))
    return {
        "pyarrow": with_pyarrow(),
        "pyarrow_zstd": with_pyarrow(compression="zstd", write_page_checksum=True),
        "pyarrow_full_dictionary": with_pyarrow(compression="gzip", dictionary_pagesize_limit=100, **small),
        "pyarrow_v2": with_pyarrow(data_page_version="2.0", use_dictionary=False, column_encoding=encodings, **small),
        "pyarrow_spark": with_pyarrow(flavor="spark", store_decimal_as_integer=True, compression="lz4"),
        "pandas": frame.to_parquet,
        "polars": pl.from_arrow(table).write_parquet,
        "polars_snappy": lambda path: pl.from_arrow(table).write_parquet(path, compression="snappy", row_group_size=99),
        "duckdb": with_duckdb(""),
        "duckdb_zstd": with_duckdb(", compression zstd"),
        "duckdb_v2": with_duckdb(", parquet_version v2"),
    }


def numbers(column):
    """Python rounds a fraction or a decimal once."""
    if pa.types.is_timestamp(column.type):
        per_day = UNITS_PER_DAY[column.type.unit]
        values = [None if count is None else Fraction(count, per_day) for count in column.cast(pa.int64()).to_pylist()]
    elif pa.types.is_date(column.type):
        values = column.cast(pa.int32()).to_pylist()
    else:
        values = column.to_pylist()
    return np.array([MISSING if value is None else float(value) for value in values])


def label(value):
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Decimal):
        return f"{value:f}".rstrip("0").rstrip(".") if value else "0"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value.isoformat() if isinstance(value, date) else str(value).strip()


def check(path):
    # PyArrow cannot read the 33-bit deltas that DuckDB writes in version 2, so its other file stands in.
    table = pq.read_table(path.replace("duckdb_v2", "duckdb"))
    labelled = ["flag", "whole", "discount", "price", "wide", "day", "mode", "name", "category", "nothing"]
    numeric = [name for name in table.column_names if name not in ("mode", "name", "category")]
    outputs = {f"number_{name}": f"t.{name}" for name in numeric}
    outputs |= {f"group_{name}": f"key(t.{name})" for name in labelled}
    outputs |= {f"count_{name}": f"count(key: key(t.{name}))" for name in labelled}
    Path("a.lane").write_text(f"""package app
func main() Record[{", ".join(f"{name} Column" for name in outputs)}] {{
    t := table(file: "{path}", missing: {MISSING})
    return {{{", ".join(f"{name}: {value}" for name, value in outputs.items())}}}
}}
""")
    subprocess.run([sys.argv[1], "run", "a.lane", "-o", "out.parquet"], check=True)
    found = pq.read_table("out.parquet").to_pydict()
    for name in numeric:
        assert np.array(found[f"number_{name}"]).tobytes() == numbers(table[name]).tobytes(), (path, name)
    for name in labelled:
        expected = [label(value) for value in table[name].to_pylist()]
        assert [found[name][int(group)] for group in found[f"group_{name}"]] == expected, (path, name)
        assert sum(count is not None for count in found[f"count_{name}"]) == len(set(expected)), (path, name)


def main():
    for name, write in writers(sample()).items():
        write(f"{name}.parquet")
        check(f"{name}.parquet")


if __name__ == "__main__":
    main()
