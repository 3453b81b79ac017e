"""Writes the Parquet files in this folder. It needs pyarrow and duckdb.

It does not write first-release.parquet, which mrflow 0.1.0 stored with the metadata key `mrflow.auto`.
"""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

local = [datetime(2024, 3, 9, 14, 30, 0, 250_000), datetime(9999, 12, 31, 23, 59, 59), None]
utc = [datetime(2024, 3, 9, 14, 30, tzinfo=UTC), datetime(1969, 12, 31, 23, 59, 59, tzinfo=UTC), None]
columns = {
    "id": pa.array([1, 2, 3], pa.int32()),
    "small": pa.array([-128, 127, None], pa.int8()),
    "unsigned": pa.array([2**32 - 1, 0, None], pa.uint32()),
    "huge": pa.array([2**64 - 1, 0, None], pa.uint64()),
    "ratio": pa.array([0.1, 3.4e38, None], pa.float32()),
    "price": pa.array([Decimal("12.00"), Decimal("-99999.99"), None], pa.decimal128(7, 2)),
    "wide": pa.array([Decimal("-1e19"), Decimal("0.0000000001"), None], pa.decimal128(30, 10)),
    "day": pa.array([date(2024, 3, 9), date(9999, 12, 31), None]),
    "local": pa.array(local, pa.timestamp("ms")),
    "utc": pa.array(utc, pa.timestamp("ns", "UTC")),
    "clock": pa.array([time(14, 30, 0, 5000), time(0), None], pa.time32("ms")),
    "zip": pa.array(["10001", "10002", None]),
    "raw": pa.array([b"ab", b"", None]),
    "counts": pa.array([[1, None], [], None], pa.list_(pa.int16())),
    "point": pa.array([{"x": 1}, {"x": None}, None], pa.struct([("x", pa.int16())])),
    "stock": pa.array([[("a", 1), ("b", None)], [], None], pa.map_(pa.string(), pa.int32())),
}
pq.write_table(pa.table(columns), "pyarrow.parquet", store_schema=False, write_statistics=False)
pq.write_table(
    pa.table({"id": columns["id"], "utc": columns["utc"]}),
    "int96.parquet",
    use_deprecated_int96_timestamps=True,
)
pq.write_table(
    pa.table({"word": ["cherry", "damson"]}),
    "checksums.parquet",
    compression="none",
    write_page_checksum=True,
    write_statistics=False,
)
duckdb.sql("""
    copy (
        select 1::smallint as id, 1.5::decimal(18, 3) as price, date '0001-01-01' as day,
            timestamp '2024-03-09 14:30' as local, timestamptz '2024-03-09 14:30+01' as utc,
            time '24:00:00' as clock, '0a1b2c3d-0000-4000-8000-00000000abcd'::uuid as key,
            '{"a":[1,"2"]}'::json as document
    ) to 'duckdb.parquet'
""")
