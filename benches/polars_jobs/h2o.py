"""The group-by and join questions of H2O's benchmark."""

import polars as pl
from polars import LazyFrame, col
from readers import scan


def by(keys: list[str], *aggregates: pl.Expr) -> LazyFrame:
    return scan("groups.csv").group_by(keys).agg(aggregates).sort(keys)


def group_01() -> LazyFrame:
    return by(["id1"], pl.sum("v1"))


def group_02() -> LazyFrame:
    return by(["id1", "id2"], pl.sum("v1"))


def group_03() -> LazyFrame:
    return by(["id3"], pl.sum("v1"), pl.mean("v3"))


def group_04() -> LazyFrame:
    return by(["id4"], pl.mean("v1", "v2", "v3"))


def group_05() -> LazyFrame:
    return by(["id6"], pl.sum("v1", "v2", "v3"))


def group_06() -> LazyFrame:
    return by(["id4", "id5"], pl.median("v3"), pl.std("v3").alias("spread"))


def group_07() -> LazyFrame:
    return by(["id3"], pl.max("v1") - pl.min("v2"))


def group_08() -> LazyFrame:
    best = by(["id6"], col("v3").top_k(2))
    return best.with_columns(col("v3").list.sort(descending=True)).explode("v3")


def group_09() -> LazyFrame:
    return by(["id2", "id4"], pl.corr("v1", "v2") ** 2)


def group_10() -> LazyFrame:
    return by(["id1", "id2", "id3", "id4", "id5", "id6"], pl.sum("v3"), pl.len())


def totals(joined: LazyFrame) -> LazyFrame:
    return joined.select(pl.len(), pl.sum("v1", "v2"))


def join_1() -> LazyFrame:
    return totals(scan("join_left.csv").join(scan("join_small.csv"), on="id1"))


def join_2() -> LazyFrame:
    return totals(scan("join_left.csv").join(scan("join_medium.csv"), on="id2"))


def join_3() -> LazyFrame:
    return totals(scan("join_left.csv").join(scan("join_medium.csv"), on="id2", how="left"))


def join_4() -> LazyFrame:
    return totals(scan("join_left.csv").join(scan("join_medium.csv"), on="id5"))


def join_5() -> LazyFrame:
    return totals(scan("join_left.csv").join(scan("join_big.csv"), on="id3"))
