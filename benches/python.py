"""Times the Python module against the command, and on a data frame against Polars and DuckDB.

    pip install WHEEL polars duckdb pyarrow
    python benches/python.py target/bench/data-1

The data is that of `benches/run`, and the command is the one that the wheel has installed. It is timed
twice: with its rows thrown away, and with its rows read into Python through a pipe. The module's time
includes handing typed columns to pyarrow. The exit status is 1 if that is more than 10% slower than the
command with the pipe.
"""

import argparse
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import mrflow
import polars as pl
import pyarrow as pa

PROGRAM = Path(sysconfig.get_path("scripts"), "mrflow")
MAX_RATIO = 1.1

FILE_JOBS = {
    "one line": "['to be or not to be'] | split | count",
    "word count": 'load "{data}/words.txt" | split | count',
    "few groups": 'load "{data}/orders.csv" | reduce sum(amount) by status',
    "many groups": 'load "{data}/orders.csv" | reduce sum(amount) by customer_id',
    "filter of CSV": 'load "{data}/clicks.csv" | where load_ms > 900',
    "all of CSV": 'load "{data}/orders.csv"',
    "all lines": 'load "{data}/access.log" as text',
    "all of Parquet": 'load "{data}/tpch/orders.parquet"',
    "sort": 'load "{data}/customers.csv" | sort by name',
    "store": 'load "{data}/orders.csv" | store "{output}/orders.parquet"',
}

# Each has a script, the same in SQL, and the same for Polars. mrflow gives groups in the order of their keys.
TABLE_JOBS: dict[str, tuple[str, str, Callable[[pl.DataFrame], pl.DataFrame]]] = {
    "few groups": (
        "orders | reduce total = sum(amount) by status",
        "select status, sum(amount)::bigint from orders group by 1 order by 1",
        lambda orders: orders.group_by("status").agg(pl.sum("amount")).sort("status"),
    ),
    "many groups": (
        "orders | reduce total = sum(amount) by customer_id",
        "select customer_id, sum(amount)::bigint from orders group by 1 order by 1",
        lambda orders: orders.group_by("customer_id").agg(pl.sum("amount")).sort("customer_id"),
    ),
    "filter": (
        "orders | where amount > 90000",
        "from orders where amount > 90000",
        lambda orders: orders.filter(pl.col("amount") > 90000),
    ),
    "sort": (
        "orders | sort by amount, order_id",
        "from orders order by amount, order_id",
        lambda orders: orders.sort("amount", "order_id"),
    ),
}


def median_seconds(works: list[Callable[[], object]], runs: int) -> list[float]:
    """The works take turns, so that a slow moment of the machine costs each the same."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(runs):
        for work, own_times in zip(works, times, strict=True):
            started = time.perf_counter()
            work()
            own_times.append(time.perf_counter() - started)
    return [statistics.median(own_times) for own_times in times]


def time_file_job(name: str, script: str, runs: int) -> float:
    command = [str(PROGRAM), "run", "--no-history", "-e", script]
    rows = len(mrflow.run(script))
    printed = subprocess.run(command, capture_output=True, check=True).stdout.count(b"\n")
    if printed != rows:
        sys.exit(f"{name}: the command gives {printed} rows, and the module gives {rows}")

    def use_module() -> object:
        result = mrflow.run(script)
        return pa.table(result) if result.tables else result

    works = [
        lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True),
        lambda: subprocess.run(command, stdout=subprocess.PIPE, check=True),
        use_module,
    ]
    times = thrown_away, piped, by_module = median_seconds(works, runs)
    cells = [f"{seconds:.3f}" for seconds in times] + [
        f"{by_module / other:.2f}" for other in (thrown_away, piped)
    ]
    print(f"| {name} | {rows:,} | {' | '.join(cells)} |", flush=True)
    return by_module / piped


def time_table_job(name: str, orders: pl.DataFrame, runs: int) -> None:
    script, query, with_polars = TABLE_JOBS[name]
    connection = duckdb.connect()
    connection.register("orders", orders)
    works: list[Callable[[], Any]] = [
        lambda: mrflow.run(script, tables={"orders": orders}),
        lambda: with_polars(orders),
        lambda: connection.sql(query).to_arrow_table(),
    ]
    expected, *others = [pl.DataFrame(work()) for work in works]
    if not all(
        expected.equals(pl.DataFrame(other.get_columns(), schema=expected.columns)) for other in others
    ):
        sys.exit(f"{name}: the results differ")
    times = " | ".join(f"{seconds:.3f}" for seconds in median_seconds(works, runs))
    print(f"| {name} | {len(expected):,} | {times} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder with the benchmark's data")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()

    print("| job | rows | to /dev/null (s) | to a pipe (s) | module (s) | ratio to /dev/null | to the pipe |")
    print("| ---" + " | ---:" * 6 + " |")
    with tempfile.TemporaryDirectory() as output:
        folders = {"data": arguments.data.as_posix(), "output": Path(output).as_posix()}
        ratios = [
            time_file_job(name, script.format(**folders), arguments.runs)
            for name, script in FILE_JOBS.items()
        ]

    orders = pl.read_csv(arguments.data / "orders.csv", try_parse_dates=True)
    print(f"\nA Polars data frame of {len(orders):,} rows:\n")
    print("| job | rows | mrflow (s) | Polars (s) | DuckDB (s) |\n| ---" + " | ---:" * 4 + " |")
    for name in TABLE_JOBS:
        time_table_job(name, orders, arguments.runs)
    sys.exit(max(ratios) > MAX_RATIO)


if __name__ == "__main__":
    main()
