"""How each peer reads an input. Peers are told the columns and their types, which mrflow has to find out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

    Type = pl.DataType | type[pl.DataType]

H2O_KEYS = {"id1": "int", "id2": "int", "id3": "int", "id4": "text", "id5": "text", "id6": "text"}

# A file that is not Parquet and is not listed here has one column, `line`.
COLUMNS = {
    "sales.txt": {"brand": "text", "amount": "int"},
    "measurements.txt": {"station": "text", "reading": "float"},
    "pairs.txt": {"name": "text", "score": "int"},
    "customers.csv": {"customer_id": "int", "name": "text", "country": "text", "signup_year": "int"},
    "orders.csv": {
        "order_id": "int", "customer_id": "int", "date": "text", "note": "text", "status": "text",
        "amount": "int",
    },
    "groups.csv": {
        "id1": "text", "id2": "text", "id3": "text", "id4": "int", "id5": "int", "id6": "int",
        "v1": "int", "v2": "int", "v3": "float",
    },
    "join_left.csv": {**H2O_KEYS, "v1": "float"},
    "join_big.csv": {**H2O_KEYS, "v2": "float"},
    "join_medium.csv": {"id1": "int", "id2": "int", "id4": "text", "id5": "text", "v2": "float"},
    "join_small.csv": {"id1": "int", "id4": "text", "v2": "float"},
    "clicks.csv": {
        "click_id": "int", "user_id": "text", "ts": "time", "page": "text", "country": "text",
        "load_ms": "int",
    },
    "links.csv": {"page": "int", "target": "int"},
    "points.csv": {"id": "int", "x": "float", "y": "float"},
    "events.jsonl": {"country": "text", "amount": "int"},
    "baskets.jsonl": {"customer": "customer", "items": "items"},
}  # fmt: skip

# These files have no header and no quotes.
SEPARATORS = {"sales.txt": " ", "measurements.txt": ";", "pairs.txt": " "}


@dataclass
class SqlType:
    duckdb: str
    chdb: str


SQL_TYPES = {
    "text": SqlType("VARCHAR", "String"),
    "int": SqlType("BIGINT", "Int64"),
    "float": SqlType("DOUBLE", "Float64"),
    "time": SqlType("TIMESTAMP", "DateTime"),
    "customer": SqlType("STRUCT(country VARCHAR)", "Tuple(country String)"),
    "items": SqlType(
        "STRUCT(quantity BIGINT, price DOUBLE)[]", "Array(Tuple(quantity Int64, price Float64))"
    ),
}


def columns(name: str) -> dict[str, str]:
    return COLUMNS.get(name, {"line": "text"})


def duckdb_reader(name: str) -> str:
    if name.endswith(".parquet"):
        return f"read_parquet('{name}')"
    types = ", ".join(f"'{column}': '{SQL_TYPES[kind].duckdb}'" for column, kind in columns(name).items())
    if name.endswith(".jsonl"):
        return f"read_ndjson('{name}', columns={{{types}}})"
    if name.endswith(".csv"):
        dialect = "header=true, delim=',', quote='\"', escape='\"'"
    else:
        separator = SEPARATORS.get(name, "\t")
        dialect = f"header=false, delim='{separator}', quote='', escape=''"
    return f"read_csv('{name}', auto_detect=false, {dialect}, columns={{{types}}})"


def chdb_reader(name: str) -> str:
    """ClickHouse takes a separator as a setting, which the query has to give."""
    if name.endswith(".parquet"):
        return f"file('{name}', Parquet)"
    if name.endswith(".jsonl"):
        form = "JSONEachRow"
    elif name.endswith(".csv"):
        form = "CSVWithNames"
    else:
        form = "CSV" if name in SEPARATORS else "LineAsString"
    types = ", ".join(f"{column} {SQL_TYPES[kind].chdb}" for column, kind in columns(name).items())
    return f"file('{name}', {form}, '{types}')"


def scan(name: str) -> pl.LazyFrame:
    """Polars' reader. Times stay text, because a job parses them much faster with their format."""
    import polars as pl

    if name.endswith(".parquet"):
        return pl.scan_parquet(name)
    if name not in COLUMNS:
        return pl.scan_lines(name, name="line")
    types: dict[str, Type] = {
        "text": pl.String,
        "int": pl.Int64,
        "float": pl.Float64,
        "time": pl.String,
        "customer": pl.Struct({"country": pl.String}),
        "items": pl.List(pl.Struct({"quantity": pl.Int64, "price": pl.Float64})),
    }
    schema = {column: types[kind] for column, kind in COLUMNS[name].items()}
    if name.endswith(".jsonl"):
        return pl.scan_ndjson(name, schema=schema)
    if name.endswith(".csv"):
        return pl.scan_csv(name, schema=schema)
    return pl.scan_csv(name, separator=SEPARATORS[name], has_header=False, quote_char=None, schema=schema)
