"""Table work: reshaping, windows, joins on ranges, the calendar and functions."""

import polars as pl
from polars import LazyFrame, col
from readers import columns, scan


def pivot() -> LazyFrame:
    cells = scan("groups.csv").group_by("id3", "v1").agg(pl.sum("v2")).collect(engine="streaming")
    return cells.pivot("v1", index="id3", values="v2", sort_columns=True).lazy().sort("id3")


def unpivot() -> LazyFrame:
    return scan("groups.csv").unpivot(["id4", "id5", "id6"], index="id1")


def describe() -> LazyFrame:
    def summary(name: str) -> pl.Expr:
        values = col(name)
        return pl.struct(
            field=pl.lit(name),
            nulls=values.null_count(),
            distinct=values.n_unique(),
            min=values.min().cast(pl.String),
            max=values.max().cast(pl.String),
        )

    rows = pl.concat_list(summary(name) for name in columns("orders.csv"))
    return scan("orders.csv").select(rows=rows).explode("rows").unnest("rows")


def spread() -> LazyFrame:
    user = pl.Struct({"id": pl.Int64, "plan": pl.String})
    return pl.scan_ndjson("events.jsonl", schema={"amount": pl.Int64, "user": user}).unnest("user")


def each_column() -> LazyFrame:
    values = col("^v.*$")
    return scan("groups.csv").group_by("id1").agg(values.sum(), values.max().name.suffix("_max")).sort("id1")
