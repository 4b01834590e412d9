#!/usr/bin/env python3
"""Times a grouped report from Parquet and from CSV beside DuckDB, checks the answers, and prints a Markdown table.

The report has a date filter, a key of two text columns and a sum of a product. Each side is a whole process on all
cores that writes its result as Parquet. DuckDB's process also starts Python and imports the module, so the time of its
query alone is given too. It adds with its plain `sum`, which is faster than its `fsum` and does not keep its bits.

It runs on Linux, with DuckDB and NumPy.
"""

import argparse
import math
import os
import platform
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy

LAST_DAY = "1998-09-02"
# DuckDB's error, as a fraction of the true total. All terms are positive.
TOLERANCE = 1e-9

# The report reads five of these nine columns.
ITEMS = """
create table items as
select i as id,
       'F' || (hash(i, 1) % $groups // $side) as flag,
       'S' || (hash(i, 1) % $groups % $side) as status,
       (1 + hash(i, 2) % 50)::integer as quantity,
       (90000 + hash(i, 3) % 10000000) / 100 as price,
       (hash(i, 4) % 11) / 100 as discount,
       date '1992-01-01' + (hash(i, 5) % 2526)::integer as shipped,
       ['AIR', 'MAIL', 'RAIL', 'SHIP', 'TRUCK'][(1 + hash(i, 6) % 5)::integer] as mode,
       'note ' || hex(hash(i, 7)) as remark
from range($rows) as numbers(i)
"""

PROGRAM = """package bench
func main() exact Record[revenue Column] {{
    @bless items := table(file: "{file}")
    due := items.shipped <= date("{last_day}")
    return {{revenue: fsum(items.price * (1 - items.discount), key: key(items.flag, items.status), where: due)}}
}}
"""

QUERY = """
copy (select flag, status, sum(price * (1 - discount)) as revenue from '{file}'
      where shipped <= date '{last_day}' group by flag, status order by flag, status) to 'duckdb.parquet'
"""

PRINT_QUERY_SECONDS = """
import sys, time, duckdb
connection = duckdb.connect()
connection.execute("set enable_progress_bar = false")
start = time.perf_counter()
connection.execute(sys.argv[1])
print(time.perf_counter() - start)
"""

# A child's peak memory starts at its parent's, so a small process stands between this one and what is measured.
PRINT_SECONDS_AND_PEAK_KIBIBYTES = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

Totals = dict[tuple[str, str], float]


@dataclass
class Measurement:
    seconds: float
    peak_mebibytes: float
    printed: str


def measure(command: list[str], folder: Path) -> Measurement:
    wrapped = [sys.executable, "-S", "-c", PRINT_SECONDS_AND_PEAK_KIBIBYTES, *command]
    output = subprocess.run(wrapped, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout
    *printed, seconds, kibibytes = output.split()
    return Measurement(float(seconds), int(kibibytes) / 1024, " ".join(printed))


def write_items(folder: Path, rows: int, groups: int) -> Totals:
    """Writes the table in both formats, and gives each group's true total, rounded once."""
    with duckdb.connect(folder / "items.duckdb") as connection:
        connection.execute("set enable_progress_bar = false")
        connection.execute(ITEMS, {"rows": rows, "groups": groups, "side": math.isqrt(groups)})
        for name in ["items.parquet", "items.csv"]:
            connection.execute("copy items to ?", [str(folder / name)])
        counts = connection.execute("select flag, status, count(*) from items group by all order by all").fetchall()
        terms = connection.execute(
            "select if(shipped <= ?::date, price * (1 - discount), 0) as term from items order by flag, status",
            [LAST_DAY],
        ).fetchnumpy()["term"]
    totals = {}
    start = 0
    for flag, status, count in counts:
        totals[flag, status] = math.fsum(numpy.asarray(terms[start : start + count]))
        start += count
    return totals


def read_totals(path: Path) -> Totals:
    rows = duckdb.execute("select flag, status, revenue from read_parquet(?)", [str(path)]).fetchall()
    return {(flag, status): revenue for flag, status, revenue in rows}


def check_answers(folder: Path, expected: Totals) -> None:
    if list(read_totals(folder / "lane.parquet").items()) != list(expected.items()):
        sys.exit("lane's labels or totals are not the true ones")
    # DuckDB has no row for a group that the filter empties.
    theirs = read_totals(folder / "duckdb.parquet")
    if not all(math.isclose(theirs.get(label, 0), total, rel_tol=TOLERANCE) for label, total in expected.items()):
        sys.exit("DuckDB's totals are not near the true ones")


def compare(lane: str, table: Path, expected: Totals, runs: int) -> str:
    """One row of the printed table, with the best time and the highest peak of each side."""
    folder = table.parent
    (folder / "report.lane").write_text(PROGRAM.format(file=table.name, last_day=LAST_DAY))
    query = QUERY.format(file=table.name, last_day=LAST_DAY)
    ours = []
    theirs = []
    for _ in range(runs):
        ours.append(measure([lane, "run", "report.lane", "--output", "lane.parquet"], folder))
        theirs.append(measure([sys.executable, "-c", PRINT_QUERY_SECONDS, query], folder))
    check_answers(folder, expected)

    our_seconds = min(run.seconds for run in ours)
    process_seconds = min(run.seconds for run in theirs)
    query_seconds = min(float(run.printed) for run in theirs)
    cells = [
        table.name,
        f"{table.stat().st_size / 1e6:.0f}",
        *(f"{seconds * 1000:.0f}" for seconds in [our_seconds, process_seconds, query_seconds]),
        *(f"{our_seconds / seconds:.2f}" for seconds in [process_seconds, query_seconds]),
        *(f"{max(run.peak_mebibytes for run in side):.0f}" for side in [ours, theirs]),
    ]
    return f"| {' | '.join(cells)} |"


def processor() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lane", type=Path)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--groups", type=int, default=6, help="how many labels the rows are drawn from")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        expected = write_items(Path(folder), arguments.rows, arguments.groups)
        print(
            f"{arguments.rows} rows in {len(expected)} groups, on {len(os.sched_getaffinity(0))} cores of "
            f"{processor()}, beside DuckDB {duckdb.__version__}; the best of {arguments.runs} runs.\n"
        )
        print(
            "| file | MB | lane ms | DuckDB process ms | DuckDB query ms | lane / process | lane / query "
            "| lane peak MiB | DuckDB peak MiB |"
        )
        print("|---" * 9 + "|")
        for name in ["items.parquet", "items.csv"]:
            print(compare(str(arguments.lane.resolve()), Path(folder, name), expected, arguments.runs), flush=True)


if __name__ == "__main__":
    main()
