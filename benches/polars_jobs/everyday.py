"""Everyday jobs on tables."""

import polars as pl
from polars import LazyFrame, col
from readers import scan


def clicks() -> LazyFrame:
    return scan("clicks.csv").with_columns(col("ts").str.to_datetime("%Y-%m-%dT%H:%M:%SZ", cache=False))


def clicks_by(key: str, *aggregates: pl.Expr) -> LazyFrame:
    return clicks().group_by(key).agg(aggregates).sort(key)


def parquet_lookup() -> LazyFrame:
    items = scan("tpch/lineitem.parquet").filter(l_orderkey=3000001)
    return items.select("l_linenumber", "l_partkey", "l_extendedprice", "l_shipdate", "l_comment")


def parquet_group() -> LazyFrame:
    groups = scan("groups.parquet").group_by("id1", "id4")
    return groups.agg(pl.len(), pl.sum("v1"), pl.mean("v3")).sort("id1", "id4")


def parquet_latest() -> LazyFrame:
    return scan("clicks.parquet").group_by("user_id").agg(pl.max("ts")).sort("user_id")


def filter_after_join() -> LazyFrame:
    joined = scan("orders.csv").join(scan("customers.csv"), on="customer_id")
    chosen = joined.filter(col("amount") > 90000, signup_year=2025, status="returned")
    return chosen.select("order_id", "name", "country", "amount").sort("order_id")


def latest() -> LazyFrame:
    return clicks_by("user_id", pl.max("ts"))


def nested_json() -> LazyFrame:
    items = scan("baskets.jsonl").unnest("customer").explode("items").unnest("items")
    return items.group_by("country").agg(pl.len(), (col("quantity") * col("price")).sum()).sort("country")


def csv_to_parquet() -> LazyFrame:
    return clicks()


def csv_to_jsonl() -> LazyFrame:
    return scan("clicks.csv")


def parquet_to_csv() -> LazyFrame:
    return scan("tpch/orders.parquet")


def unique() -> LazyFrame:
    pages = scan("clicks.csv").select("user_id", "page").unique().group_by("user_id").agg("page")
    return pages.with_columns(col("page").list.sort().list.join(" ")).sort("user_id")


def count_distinct() -> LazyFrame:
    return clicks_by("page", pl.len(), pl.n_unique("user_id"))


def distinct() -> LazyFrame:
    return scan("clicks.csv").select("country", "page").unique().sort("country", "page")


def median() -> LazyFrame:
    return clicks_by("page", pl.median("load_ms"))


def scan_per() -> LazyFrame:
    return scan("clicks.csv").select("click_id", col("load_ms").cum_sum().over("user_id"))


def top_per() -> LazyFrame:
    longest = clicks_by("user_id", col("load_ms").top_k(3))
    return longest.with_columns(col("load_ms").list.sort(descending=True)).explode("load_ms")


def set_per() -> LazyFrame:
    slow = scan("clicks.csv").filter(col("load_ms") > 5 * pl.mean("load_ms").over("page"))
    return slow.select("click_id", "page", "load_ms")


def large_join() -> LazyFrame:
    joined = scan("join_left.csv").join(scan("join_big.csv"), on="id3")
    return joined.select("id3", "id4", "id5_right", "v1", "v2")


def text_keys() -> LazyFrame:
    section = col("page").str.extract(r"^/(\w+)").str.to_lowercase()
    groups = scan("clicks.csv").group_by(col("country").str.to_uppercase(), section=section)
    return groups.len().sort("country", "section")


def clicks_by_hour() -> LazyFrame:
    groups = clicks().group_by(day=col("ts").dt.date(), hour=col("ts").dt.hour())
    return groups.agg(pl.len(), pl.mean("load_ms")).sort("day", "hour")


def song_pairs() -> LazyFrame:
    songs = col("songs").list
    lists = scan("playlists.txt").select(songs=col("line").str.split(" "))
    firsts = lists.with_columns(place=pl.int_ranges(songs.len() - 1)).explode("place")
    pairs = firsts.select(a=songs.get(col("place")), b=songs.slice(col("place") + 1)).explode("b")
    return pairs.group_by("a", "b").len().sort("a", "b")
