"""Inputs that are other forms of an input."""

from __future__ import annotations

import gzip
import shutil
from pathlib import Path

import polars as pl
import pyarrow.csv
import pyarrow.parquet


def compress(source: Path, target: Path) -> None:
    """Write one gzip member, at the `gzip` command's default level."""
    with source.open("rb") as text, gzip.GzipFile(target, "wb", compresslevel=6, mtime=0) as out:
        shutil.copyfileobj(text, out)


def scatter(source: Path, target: Path, files: int, share: float = 1.0) -> None:
    """Cut a text, or this share of its lines, into a folder of files."""
    lines = source.read_bytes().splitlines(keepends=True)
    used = max(1, round(len(lines) * share))
    count = min(files, used)
    target.mkdir()
    for index in range(count):
        part = lines[used * index // count : used * (index + 1) // count]
        (target / f"{index:05}.txt").write_bytes(b"".join(part))


def to_parquet(source: Path, target: Path) -> None:
    """Write a CSV file as Parquet, with the types and the settings that Arrow chooses."""
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(source), target)  # type: ignore[no-untyped-call,unused-ignore]


def to_workbook(source: Path, target: Path) -> None:
    """Write the first 200,000 rows of a CSV file as a workbook. Excel has no zones."""
    rows = pl.read_csv(source, n_rows=200_000, try_parse_dates=True)
    rows.with_columns(pl.selectors.datetime().dt.replace_time_zone(None)).write_excel(target)
