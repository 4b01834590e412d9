"""Reads a Parquet file that `lane` wrote with PyArrow, Polars, pandas and DuckDB.

Usage: parquet_round_trip.py LANE, in a scratch folder.
"""

import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

PROGRAM = """package app
func main() Record[any Column, name Column, pairs Matrix] {
    t := table(file: "t.csv")
    group := key(t.name, t.size)
    return {any: source(file: "any.npy"), name: count(key: group), pairs: fsum(beside(t.x, -t.x), key: group)}
}
"""
# This is more than one row group holds.
ROWS = 140_000
NAMES = ["", "=1+1", "NA", 'a,"b"\nc', "\x1b[31m", "東京"]

READERS = {
    "PyArrow": pq.read_table,
    "Polars": lambda path: pl.read_parquet(path).to_arrow(),
    "pandas": lambda path: pa.Table.from_pandas(pd.read_parquet(path, dtype_backend="pyarrow")),
    "DuckDB": lambda path: pa.table(duckdb.read_parquet(path)),
}


def main():
    anything = np.frombuffer(np.random.default_rng(1).bytes(8 * ROWS)).copy()
    anything[np.isnan(anything)] = np.nan
    anything[:6] = [np.nan, np.inf, -0.0, 0.0, 5e-324, 2.0**53]
    np.save("any.npy", anything)
    x = [0.1 * (row + 1) for row in range(len(NAMES))]
    pl.DataFrame({"name": NAMES, "size": ["07"] * len(NAMES), "x": x}).write_csv("t.csv")
    Path("a.lane").write_text(PROGRAM)
    subprocess.run([sys.argv[1], "run", "a.lane", "-o", "out.parquet"], check=True)

    order = sorted(range(len(NAMES)), key=lambda row: NAMES[row].encode())
    short_columns = {
        "name_2": [NAMES[row] for row in order],
        "size": ["07"] * len(NAMES),
        "name": [1.0] * len(NAMES),
        "pairs.0": [x[row] for row in order],
        "pairs.1": [-x[row] for row in order],
    }
    assert pq.ParquetFile("out.parquet").num_row_groups == 2
    for reader, read in READERS.items():
        table = read("out.parquet")
        assert table.column_names == ["name_2", "size", "any", "name", "pairs.0", "pairs.1"], reader
        assert table["any"].to_numpy().tobytes() == anything.tobytes(), reader
        for name, expected in short_columns.items():
            assert table[name][: len(NAMES)].to_pylist() == expected, (reader, name)
            assert table[name].null_count == ROWS - len(NAMES), (reader, name)
    # A reader may skip a row group on the word of its statistics.
    nans = duckdb.sql("select 1 from 'out.parquet' where \"any\" = 'nan'").fetchall()
    assert len(nans) == np.isnan(anything).sum()
    assert pl.scan_parquet("out.parquet").filter(pl.col("name_2") == "東京").collect().height == 1


main()
