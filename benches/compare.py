"""Compares a peer's output with mrflow's, by value: `compare.py JOB REFERENCE OUTPUT`.

Prints how they agree, or fails with the first difference. It is a program of its own because it holds both
outputs in memory, and a process that the harness starts inherits the harness's peak memory.
"""

from __future__ import annotations

import sys
from pathlib import Path

import polars as pl
from catalog import JOBS, Job

# Peers add floats, in any order, where mrflow adds exactly. Whole numbers must be equal.
RELATIVE_TOLERANCE = 1e-9


def read(path: Path) -> pl.DataFrame:
    if path.suffix == ".parquet":
        return pl.read_parquet(path)
    if path.suffix == ".xlsx":
        return pl.read_excel(path)
    if path.suffix == ".jsonl":
        return pl.read_ndjson(path)
    if path.suffix == ".csv":
        return pl.read_csv(path, infer_schema=False)
    return pl.read_csv(path, separator="\t", has_header=False, quote_char=None, infer_schema=False)


def by_value(column: pl.Series) -> pl.Series:
    """The column as whole numbers, floats or instants, if all its cells are such."""
    if column.dtype == pl.Datetime:
        return column.dt.epoch("us")
    if column.dtype != pl.String:
        return column
    if column.head(1).str.contains(r"^\d{4}-\d\d-\d\d[T ]\d\d:").any():
        iso = column.str.replace(" ", "T").str.strip_suffix("Z").str.strip_suffix("+0000")
        return iso.str.strip_suffix("+00:00").str.to_datetime("%FT%T%.f").dt.epoch("us")
    for kind in (pl.Int64, pl.Float64):
        numbers = column.cast(kind, strict=False)
        if numbers.null_count() == column.null_count():
            return numbers
    return column


def agree(ours: pl.Series, theirs: pl.Series, tolerance: float) -> pl.Series:
    if ours.dtype.is_numeric() != theirs.dtype.is_numeric():
        return ours.cast(pl.String).eq_missing(theirs.cast(pl.String))
    equal = ours.eq_missing(theirs)
    if pl.Float64 not in (ours.dtype, theirs.dtype):
        return equal
    close = (ours - theirs).abs() <= ours.abs().clip(1) * RELATIVE_TOLERANCE + tolerance
    return equal | close.fill_null(False)


def compare(job: Job, reference: Path, output: Path) -> str:
    ours = read(reference)
    theirs = read(output)
    if ours.columns != theirs.columns or ours.height != theirs.height:
        sys.exit(f"it has {theirs.height} rows of {theirs.columns}, against {ours.height} of {ours.columns}")
    ours = pl.DataFrame(map(by_value, ours))
    theirs = pl.DataFrame(map(by_value, theirs))
    if job.allows_any_order:
        ours = ours.sort(pl.all())
        theirs = theirs.sort(pl.all())
    for name in ours.columns:
        wrong = (~agree(ours[name], theirs[name], job.tolerance)).arg_true()
        if len(wrong) > 0:
            sys.exit(f"row {wrong[0] + 1} is {theirs.row(wrong[0])}, against mrflow's {ours.row(wrong[0])}")
    return "same rows, in any order" if job.allows_any_order else "same values, written in another way"


if __name__ == "__main__":
    print(compare(JOBS[sys.argv[1]], Path(sys.argv[2]), Path(sys.argv[3])))
