"""The classic jobs of Hadoop."""

import polars as pl
from polars import LazyFrame, col
from readers import scan

from .everyday import clicks

ROUNDS = 5


def sort() -> LazyFrame:
    return scan("records.txt").sort("line")


def grep() -> LazyFrame:
    pattern = r'POST /(api|shop)/[^ ]+ HTTP/1\.1" 5[0-9][0-9] '
    return scan("access.log").filter(col("line").str.contains(pattern))


def inverted_index() -> LazyFrame:
    lines = pl.scan_lines("books/*.txt", name="line", include_file_paths="path")
    found = lines.select(word=col("line").str.split(" "), book=col("path").str.split("/").list.last())
    books = found.explode("word").unique().group_by("word").agg("book")
    return books.with_columns(col("book").list.sort().list.join(",")).sort("word")


def pagerank() -> LazyFrame:
    links = scan("links.csv").collect().lazy()
    pages = links.group_by("page").agg(choices=pl.len()).collect().lazy()
    ranks = pages.with_columns(rank=1.0)
    for _ in range(ROUNDS):
        shares = links.join(ranks.select("page", share=col("rank") / col("choices")), on="page")
        received = shares.group_by(page="target").agg(pl.sum("share"))
        rank = 0.15 + 0.85 * col("share").fill_null(0)
        ranks = pages.join(received, on="page", how="left").select("page", "choices", rank=rank)
    return ranks.select("page", "rank").sort("page")


def kmeans() -> LazyFrame:
    points = scan("points.csv").collect()
    centres = points.head(8)
    for _ in range(ROUNDS):
        distances = [(col("x") - x) ** 2 + (col("y") - y) ** 2 for _, x, y in centres.rows()]
        nearest = pl.lit(centres["id"]).gather(pl.concat_arr(distances).arr.arg_min())
        centres = points.group_by(id=nearest).agg(pl.mean("x", "y")).sort("id")
    return centres.lazy()


def sessions() -> LazyFrame:
    times = clicks().select("user_id", at=col("ts").dt.epoch("s")).sort("at")
    session = 1 + (col("at").diff() > 30 * 60).fill_null(False).cum_sum().over("user_id")
    groups = times.with_columns(session=session).group_by("user_id", "session")
    return groups.agg(pl.len(), pl.max("at") - pl.min("at")).sort("user_id", "session")
