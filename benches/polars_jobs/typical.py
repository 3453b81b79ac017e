"""The typical jobs."""

import polars as pl
from polars import LazyFrame, col
from readers import scan

SPLIT_LINE = col("line").str.split(" ")


def count_words(lines: LazyFrame, words: pl.Expr = SPLIT_LINE) -> LazyFrame:
    return lines.select(word=words).explode("word").group_by("word").len().sort("word")


def wordcount() -> LazyFrame:
    return count_words(scan("words.txt"))


def bigrams() -> LazyFrame:
    words = col("words").list
    lines = scan("words.txt").select(words=SPLIT_LINE).filter(words.len() > 1)
    pairs = lines.select(a=words.head(words.len() - 1), b=words.slice(1)).explode("a", "b")
    return pairs.group_by(bigram=pl.concat_str("a", "b", separator=" ")).len().sort("bigram")


def sales() -> LazyFrame:
    return scan("sales.txt").group_by("brand").agg(col("amount").sum()).sort("brand")


def stations() -> LazyFrame:
    reading = col("reading")
    groups = scan("measurements.txt").group_by("station")
    return groups.agg(low=reading.min(), mean=reading.mean().round(1), high=reading.max()).sort("station")


def secondary_sort() -> LazyFrame:
    groups = scan("pairs.txt").group_by("name").agg("score").sort("name")
    return groups.with_columns(col("score").list.sort(descending=True)).explode("score")


def join() -> LazyFrame:
    shipped = scan("orders.csv").filter(col("status") == "shipped")
    joined = shipped.join(scan("customers.csv"), on="customer_id")
    return joined.group_by("country").agg(col("amount").sum()).sort("country")


def logs() -> LazyFrame:
    line = col("line").str
    failed = scan("access.log").filter(line.extract('" ([0-9]{3}) ').cast(pl.Int32) >= 400)
    paths = failed.select(path=line.extract('"[A-Z]+ ([^ ]+) [^"]*" ([0-9]{3}) '))
    return paths.group_by("path").len().sort("len", "path", descending=[True, False]).head(10)


def jsonl() -> LazyFrame:
    return scan("events.jsonl").group_by("country").agg(pl.len(), col("amount").sum()).sort("country")
