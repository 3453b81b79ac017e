"""Checks book/src/cookbook.md on generated data: `check.py MRFLOW`.

mrflow must give DuckDB's rows in DuckDB's order, with several settings. pandas must give as many rows.
"""

from __future__ import annotations

import csv
import json
import math
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
import pandas as pd

PAGE = Path(__file__).resolve().parents[2] / "book" / "src" / "cookbook.md"
TASK = re.compile(r"```mr\n# SQL: +(.+)\n# pandas: (.+)\n((?:.+\n)+?)```")
SETTINGS = [[], ["--threads=3", "--split-size=2K"], ["--no-optimize"]]
PRODUCTS = ["tea", "jam", "oil", "figs", "rye"]
SEEDS = [1, 2]


def write_csv(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def generate(folder: Path, seed: int) -> None:
    """Write tables with nulls, ties, keys without a match, the ends of months and a change of the clocks."""
    draw = random.Random(seed)

    def or_null(value: object) -> object:
        return None if draw.random() < 0.3 else value

    def times(count: int) -> list[str]:
        start = datetime(2023, 12, 20, tzinfo=UTC)
        minutes = draw.sample(range(200 * 24 * 60), count)
        return [f"{start + timedelta(minutes=minute):%FT%TZ}" for minute in minutes]

    def order(number: int, at: str) -> list[object]:
        (product,) = draw.choices(PRODUCTS, weights=[9, 4, 3, 2, 1])
        price = f"{draw.randrange(4, 60) / 4:.2f}"
        discount = or_null(draw.choice([0, 5, 10, 20]))
        return [number, draw.randrange(1, 90), at, product, draw.randrange(1, 9), price, discount]

    def customer(number: int) -> list[object]:
        name = f"{draw.choice(['Ann', 'Bo', 'Zoë'])} {draw.choice(['Lee', 'Diaz', 'Ōno'])}"
        return [number, name, or_null(draw.choice(["Oslo", "Lima", "Pune"]))]

    orders = (order(number, at) for number, at in enumerate(times(600), start=1))
    write_csv(folder / "orders.csv", "id,customer,at,product,qty,price,discount", orders)
    write_csv(folder / "customers.csv", "customer,name,city", map(customer, range(10, 110)))
    costs = ([draw.choice(PRODUCTS[1:]), since, draw.randrange(1, 40) / 4] for since in times(30))
    write_csv(folder / "costs.csv", "product,since,cost", costs)
    write_csv(folder / "bands.csv", "low,high,band", [[0, 4, "cheap"], [4, 9, "usual"], [10, 100, "dear"]])
    weekly = ([f"p{number}", *(or_null(draw.randrange(120)) for _ in range(3))] for number in range(40))
    write_csv(folder / "weekly.csv", "product,wk1,wk2,wk3", weekly)
    with (folder / "events.jsonl").open("w", encoding="utf-8") as file:
        for number in range(200):
            user = {"id": draw.randrange(50), "plan": or_null(draw.choice(["free", "team"]))}
            tags = draw.sample(["new", "mobile", "sale"], draw.randrange(4))
            print(json.dumps({"id": number, "user": user, "tags": tags}), file=file)


def read_frame(path: Path) -> pd.DataFrame:
    if path.suffix == ".jsonl":
        return pd.read_json(path, lines=True)
    frame = pd.read_csv(path)
    return frame.assign(**{name: pd.to_datetime(frame[name]) for name in ("at", "since") if name in frame})


def is_same(ours: object, theirs: object) -> bool:
    if ours is None or theirs is None:
        return ours is theirs
    try:
        return math.isclose(float(str(ours)), float(str(theirs)), rel_tol=1e-12)
    except ValueError:
        return str(ours) == str(theirs)


def differences(binary: Path, folder: Path, tasks: list[tuple[str, str, str]]) -> Iterator[str]:
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET TimeZone = 'UTC'")
    for path in folder.iterdir():
        database.sql("SELECT * FROM query_table(?)", params=[str(path)]).create(path.stem)
    frames = {path.stem: read_frame(path) for path in folder.iterdir()}
    for sql, pandas_code, script in tasks:
        expected = database.execute(sql).fetchall()
        if not expected:
            yield f"{script}has no rows on this data, so it is not tested"
        if len(eval(pandas_code, {"pd": pd, **frames})) != len(expected):
            yield f"{script}has another number of rows in pandas"
        for settings in SETTINGS:
            command = [str(binary), "run", "--no-history", "--to=jsonl", *settings, "-e", script]
            run = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)
            rows = [list(json.loads(line).values()) for line in run.stdout.splitlines()]
            if run.returncode != 0 or len(rows) != len(expected):
                yield f"{script}gives {len(rows)} rows, not {len(expected)}, with {settings}\n{run.stderr}"
                break
            for ours, theirs in zip(rows, expected, strict=True):
                if len(ours) != len(theirs) or not all(map(is_same, ours, theirs)):
                    yield f"{script}gives {ours}, not {theirs}, with {settings}"
                    break


def main() -> None:
    page = PAGE.read_text(encoding="utf-8")
    tasks = TASK.findall(page)
    faults = [] if len(tasks) == page.count("```mr") else ["a task lacks its SQL or its pandas"]
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            generate(Path(folder), seed)
            faults += differences(Path(sys.argv[1]).resolve(), Path(folder), tasks)
    if faults:
        sys.exit("\n\n".join(faults))
    print(f"{len(tasks)} tasks give DuckDB's rows")


if __name__ == "__main__":
    main()
