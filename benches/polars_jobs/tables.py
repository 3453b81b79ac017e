"""Table work: reshaping, windows, joins on ranges, the calendar and functions."""

import polars as pl
from polars import LazyFrame, col
from readers import columns, scan

from .everyday import clicks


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


def by_country(aggregate: pl.Expr) -> LazyFrame:
    return scan("clicks.csv").group_by("country").agg(aggregate).sort("country")


def by_week() -> LazyFrame:
    week = col("ts").dt.offset_by("1mo").dt.truncate("1w").dt.date()
    return clicks().group_by(week).len().sort("ts")


def correlation() -> LazyFrame:
    return by_country(pl.corr("click_id", "load_ms"))


def mode() -> LazyFrame:
    return by_country(col("page").mode().min())


def approximate_users() -> LazyFrame:
    return by_country(col("user_id").approx_n_unique() > 100)


def json_text() -> LazyFrame:
    text = pl.concat_str(pl.lit('{"page": "a", "ms": '), "load_ms", pl.lit("}"))
    return by_country(text.str.json_decode(pl.Struct({"ms": pl.Int64})).struct.field("ms").sum())


def csv_to_xlsx() -> LazyFrame:
    return clicks().head(200_000)


def xlsx_group() -> LazyFrame:
    days = pl.read_excel("clicks.xlsx").lazy().group_by(col("ts").dt.date())
    return days.agg(pl.len(), pl.mean("load_ms")).sort("ts")


def with_click_id(*windows: pl.Expr) -> LazyFrame:
    return scan("clicks.csv").select("click_id", *windows)


def fill() -> LazyFrame:
    slow = pl.when(col("load_ms") > 500).then("load_ms")
    return with_click_id(slow.forward_fill().over("user_id").fill_null(0))


def lead() -> LazyFrame:
    return with_click_id(col("click_id").shift(-1, fill_value=0).over("user_id").alias("next"))


def moving_frame() -> LazyFrame:
    total = col("load_ms").rolling_sum(20, min_samples=1).over("country")
    return with_click_id(
        total, col("load_ms").rolling_max(20, min_samples=1).over("country").alias("highest")
    )


def moving_median() -> LazyFrame:
    return with_click_id(col("load_ms").rolling_median(1001, min_samples=1).floor().cast(pl.Int64))


def rank() -> LazyFrame:
    ranked = scan("clicks.csv").with_columns(
        place=col("load_ms").rank("min", descending=True).over("country"),
        level=col("load_ms").rank("dense", descending=True).over("country"),
    )
    return ranked.sort("load_ms", descending=True, maintain_order=True).select("click_id", "place", "level")


def asof_join() -> LazyFrame:
    ordered = clicks().select("click_id", "user_id", "ts", "load_ms").sort("ts")
    slow = ordered.filter(col("load_ms") > 1000).select("user_id", slow_at="ts")
    joined = ordered.join_asof(
        slow,
        left_on="ts",
        right_on="slow_at",
        by="user_id",
        allow_exact_matches=False,
        check_sortedness=False,
    )
    return joined.drop_nulls("slow_at").select("click_id", (col("ts") - col("slow_at")).dt.total_seconds())


def range_join() -> LazyFrame:
    number = pl.int_range(100_000)
    ranges = pl.select(number=number, first=number * 30, last=number * 30 + 44).lazy()
    joined = with_click_id().join_where(
        ranges, col("click_id") >= col("first"), col("click_id") <= col("last")
    )
    return joined.select("click_id", "number")
