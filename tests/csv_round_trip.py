"""Reads a table that `lane` wrote with DuckDB, pandas and Polars.

Usage: csv_round_trip.py LANE, in a scratch folder.
"""

import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl

PROGRAM = """package app
func main() Record[whole Column[Float], any Column[Float], rows Column[Float]] {
    label := source(file: "labels.csv", column: "label", as: key)
    rows := fsum_by(1, key: label, groups: groups(label))
    return {whole: source(file: "whole.npy"), any: source(file: "any.npy"), rows: rows}
}
"""
# A reader guesses a column's type from its first rows, and this is more than any takes.
ROWS = 50_000

READERS = {
    "DuckDB": lambda path: duckdb.read_csv(path).fetchnumpy(),
    "pandas": pd.read_csv,
    "Polars": pl.read_csv,
}


def main():
    whole = np.zeros(ROWS)
    whole[-3:] = [0.25, -0.0, 0.25]
    anything = np.frombuffer(np.random.default_rng(1).bytes(8 * ROWS)).copy()
    anything[np.isnan(anything)] = np.nan
    anything[:6] = [np.nan, np.inf, -np.inf, 1e20, 5e-324, 2.0**53]
    awkward = ["a,b", "a;=1+1", 'b"c', "b|c", "c\td"]
    labels = awkward + [f"r{row:05}" for row in range(ROWS - len(awkward))]
    np.save("whole.npy", whole)
    np.save("any.npy", anything)
    pl.DataFrame({"label": labels, "id": range(ROWS)}).write_csv("labels.csv", quote_style="non_numeric")
    Path("a.lane").write_text(PROGRAM)
    subprocess.run([sys.argv[1], "run", "a.lane", "-o", "out.csv"], check=True)

    numbers = {"whole": whole, "any": anything, "rows": np.ones(ROWS)}
    for reader, read in READERS.items():
        table = read("out.csv")
        assert list(table["label"]) == labels, reader
        for name, expected in numbers.items():
            found = np.asarray(table[name])
            assert found.dtype == np.float64, (reader, name, found.dtype)
            assert found.tobytes() == expected.tobytes(), (reader, name)


main()
