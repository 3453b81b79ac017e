"""Other spellings, keys and files."""

from polars import LazyFrame, col
from readers import scan

from .typical import count_words


def emit_reduce() -> LazyFrame:
    return count_words(scan("words.txt"))


def lower() -> LazyFrame:
    return count_words(scan("prose.txt"), col("line").str.to_lowercase().str.split(" "))


def regex() -> LazyFrame:
    return count_words(scan("prose.txt"), col("line").str.extract_all("[^ ,.;!?]+"))


def two_fields() -> LazyFrame:
    return scan("orders.csv").group_by("date", "status").agg(col("amount").sum()).sort("date", "status")


def long_keys() -> LazyFrame:
    return scan("urls.txt").group_by("line").len().sort("line")


def chinese() -> LazyFrame:
    return count_words(scan("chinese.txt"))


def small_files() -> LazyFrame:
    return count_words(scan("small/*.txt"))


def gzip() -> LazyFrame:
    return count_words(scan("words.txt.gz"))
