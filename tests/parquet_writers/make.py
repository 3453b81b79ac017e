"""Writes one table as Parquet in several ways, with pyarrow and with DuckDB, for tests/parquet_writers.rs.

It also writes the same rows as `rows.jsonl`, which is what the test expects to read from each file.

    pip install -r benches/requirements.txt
    python tests/parquet_writers/make.py tests/parquet_writers/files
"""

import json
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 60
ROWS_IN_GROUP = 25
CITIES = ["Oslo", "北京", "", "São Paulo", 'a "quoted"\tname']

SCHEMA = pa.schema(
    [
        pa.field("id", pa.int32(), nullable=False),
        ("big", pa.int64()),
        ("ratio", pa.float64()),
        ("price", pa.decimal128(9, 2)),
        ("flag", pa.bool_()),
        ("city", pa.string()),
        ("day", pa.date32()),
        ("moment", pa.timestamp("us", "UTC")),
        ("grid", pa.list_(pa.list_(pa.int32()))),
        ("owner", pa.struct([("name", pa.string()), ("pets", pa.list_(pa.struct([("age", pa.int32())])))])),
    ]
)

# The options of `write_table` for each file, besides small row groups and pages.
PYARROW_FILES: dict[str, dict[str, object]] = {
    "v1-plain": {"compression": "none", "data_page_version": "1.0", "use_dictionary": False},
    "v1-snappy": {"compression": "snappy", "data_page_version": "1.0"},
    "v1-gzip-full-dictionary": {
        "compression": "gzip",
        "data_page_version": "1.0",
        "dictionary_pagesize_limit": 16,
    },
    "v2-zstd": {"compression": "zstd", "data_page_version": "2.0", "write_page_checksum": True},
    "v2-lz4-delta": {
        "compression": "lz4",
        "data_page_version": "2.0",
        "use_dictionary": False,
        "store_decimal_as_integer": True,
        "column_encoding": {
            "big": "DELTA_BINARY_PACKED",
            "ratio": "BYTE_STREAM_SPLIT",
            "city": "DELTA_BYTE_ARRAY",
            "owner.name": "DELTA_LENGTH_BYTE_ARRAY",
        },
    },
}

# The options of `copy` for each file.
DUCKDB_FILES = {
    "v1-snappy": "compression snappy, parquet_version v1",
    "v1-gzip": "compression gzip, parquet_version v1",
    "v2-zstd": "compression zstd, parquet_version v2",
    "v2-lz4": "compression lz4, parquet_version v2",
}


def make_row(n: int) -> dict[str, object]:
    """Each field but `id` is null in some rows, and so is each level of the nested fields."""
    grids = [[], [[]], [None, [n]], [[n, None], [1, 2, 3]]]
    pets = [None, [], [{"age": n}], [None, {"age": None}, {"age": -n}]]
    values: dict[str, object] = {
        "big": (-1) ** n * (2**63 - 1 - n),
        "ratio": n / 8 - 3,
        "price": Decimal(n * 1237 - 20_000).scaleb(-2),
        "flag": n % 3 == 0,
        "city": CITIES[n % len(CITIES)],
        "day": date(1969, 12, 1) + timedelta(days=17 * n),
        "moment": datetime(1969, 12, 31, 23, 0, 0, 123_457, UTC) + timedelta(minutes=7 * n),
        "grid": grids[n % len(grids)],
        "owner": {"name": None if n % 7 == 3 else f"owner {n}", "pets": pets[n // 2 % len(pets)]},
    }
    row: dict[str, object] = {"id": n}
    for position, (name, value) in enumerate(values.items()):
        row[name] = None if n % 11 == position else value
    return row


def to_json(value: object) -> object:
    """Converts a value for which JSON has no type."""
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    if isinstance(value, date):
        return value.isoformat().replace("+00:00", "Z")
    raise TypeError(value)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rows = [make_row(n) for n in range(ROWS)]
    lines = [
        json.dumps(row, default=to_json, ensure_ascii=False, separators=(",", ":")) + "\n" for row in rows
    ]
    (folder / "rows.jsonl").write_bytes("".join(lines).encode())

    table = pa.Table.from_pylist(rows, SCHEMA)
    for name, options in PYARROW_FILES.items():
        pq.write_table(
            table,
            folder / f"pyarrow-{name}.parquet",
            row_group_size=ROWS_IN_GROUP,
            write_batch_size=10,
            max_rows_per_page=10,
            write_statistics=False,
            **options,
        )

    database = duckdb.connect(config={"threads": 1})
    # DuckDB ends a row group only at the end of a batch of its input.
    database.register("source", pa.Table.from_batches(table.to_batches(ROWS_IN_GROUP)))
    for name, copy_options in DUCKDB_FILES.items():
        path = folder / f"duckdb-{name}.parquet"
        statement = f"copy source to $path (format parquet, row_group_size {ROWS_IN_GROUP}, {copy_options})"
        database.execute(statement, {"path": str(path)})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
