"""Tables that go in and come out through Arrow."""

import json
import random
import uuid
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import mrflow
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

MOMENT = datetime(2024, 3, 9, 14, 30, 5)
TEXTS = ["", None, "007", "é" * 20, "a\0b"]
LISTS = [[1, None], None, [], [2, 3, 4], [5]]
CATEGORICAL_PERIODS = pa.array(pd.Categorical(pd.PeriodIndex([None, "2024-03"], freq="M")))


def run(script: str, table: Any, **settings: Any) -> mrflow.Result:
    return mrflow.run(script, tables={"t": table}, **settings)


def column(values: Any, arrow_type: Any = None) -> Any:
    return pa.table({"x": pa.array(values, arrow_type)})


KEPT = [
    *[pa.array([0, None, 2 ** (bits - 1) - 1, -(2 ** (bits - 1))], f"int{bits}") for bits in (8, 16, 32, 64)],
    *[pa.array([0, None, 2**bits - 1], f"uint{bits}") for bits in (8, 16, 32, 64)],
    pa.array([0.1, None, -3e38], pa.float32()),
    pa.array([0.1, None, 5e-324, 1.7e308]),
    pa.array([True, None, False]),
    pa.array(TEXTS),
    pa.array([b"text", None], pa.binary()),
    pa.array([None, None], pa.null()),
    pa.array([Decimal("-1.50"), None, Decimal("99999.99")], pa.decimal128(7, 2)),
    pa.array([Decimal("9" * 20 + "." + "9" * 18), None, Decimal("0.5")], pa.decimal128(38, 18)),
    pa.array([date(1, 1, 1), None, date(9999, 12, 30)]),
    *[pa.array([MOMENT, None], pa.timestamp(unit, zone)) for unit in ("ms", "us") for zone in (None, "UTC")],
    pa.array([-1, None, 2**63 - 1], pa.timestamp("ns")),
    pa.array([time(1, 2, 3, 4), None], pa.time64("us")),
    pa.array([uuid.UUID(int=7).bytes, None], pa.uuid()),
    pa.array(LISTS),
    pa.array([[["a"], None, []], None]),
    pa.array([{"a": 1, "b": {"c": ["x"]}}, None, {"a": None, "b": None}]),
    pa.array([[("a", 1), ("b", None)], None, []], pa.map_(pa.string(), pa.int32())),
]


@pytest.mark.parametrize("array", KEPT, ids=lambda array: str(array.type))
def test_an_unchanged_column_keeps_its_type_and_values(array: Any) -> None:
    many = pa.concat_arrays([array] * 5)
    for chunks in [[array], [], [many.slice(3, 7), many.slice(0, 0), many.slice(9)]]:
        table = pa.table({"x": pa.chunked_array(chunks, array.type)})
        for script in ["t", "t | set i = line_number | sort by i desc | sort by i | drop i"]:
            result = pa.table(run(script, table, split_size=20))
            result.validate(full=True)
            assert result.equals(table)


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (pa.array(TEXTS, pa.large_string()), TEXTS),
        (pa.array(TEXTS, pa.string_view()), TEXTS),
        (pa.array(TEXTS * 3).dictionary_encode(null_encoding="encode"), TEXTS * 3),
        (
            pa.DictionaryArray.from_arrays(pa.array([2, None], pa.uint8()), [0.5, float("inf"), 1.5]),
            [1.5, None],
        ),
        (pc.run_end_encode(pa.array([1, 1, None, 2, 2])), [1, 1, None, 2, 2]),
        (pa.array([1.5, float("nan"), None], pa.float16()), [1.5, None, None]),
        (pa.array([float("nan"), 0.1], pa.float32()), [None, 0.1]),
        (pa.array([Decimal("1.5"), None], pa.decimal32(5, 2)), [Decimal("1.5"), None]),
        (pa.array([Decimal("1.5"), None], pa.decimal256(70, 40)), [Decimal("1.5"), None]),
        (pa.array([date(1969, 12, 31), None], pa.date64()), [date(1969, 12, 31), None]),
        (pa.array([MOMENT, None], pa.timestamp("s")), [MOMENT, None]),
        (pa.array([0, None], pa.timestamp("s", "Asia/Tokyo")), [datetime(1970, 1, 1, tzinfo=UTC), None]),
        (pa.array([time(1, 2, 3), None], pa.time32("s")), ["01:02:03", None]),
        (pa.array([timedelta(days=-1), None], pa.duration("s")), [-86400, None]),
        (pa.array([1500000001, None], pa.duration("ns")), [Decimal("1.500000001"), None]),
        (pa.array(LISTS, pa.large_list(pa.int8())), LISTS),
        (pa.ListViewArray.from_arrays([2, 0, 1], [1, 3, 0], [7, 8, 9]), [[9], [7, 8, 9], []]),
        (pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int8(), 2)), [[1, 2], None, [3, 4]]),
        (pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int8())), [[{"key": "k", "value": 1}], None]),
        (pa.array(['{"a": [1, "2"]}', None, "3"], pa.json_()), [{"a": [1, "2"]}, None, 3]),
        (pa.array([2, None, 0], pa.int8()).cast(pa.bool8()), [True, None, False]),
        # What lies under a null has no meaning, even if it could not be read.
        (
            pa.StructArray.from_arrays([[float("inf"), 1.0]], ["a"], mask=pa.array([True, False])),
            [None, {"a": 1.0}],
        ),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_other_types_become_values(array: Any, expected: list[object]) -> None:
    for start in [0, 1]:
        values = [value for (value,) in run("t", pa.table({"x": array}).slice(start))]
        assert repr(values) == repr(expected[start:])


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (pa.array([1.0, float("inf")]), "a float is infinite"),
        (pa.array([[1.0], [2.0, float("-inf")]]), "a float is infinite"),
        (pa.array([b"a", b"\xc3"]), "not UTF-8"),
        (pa.array([Decimal(1), Decimal("1." + "1" * 40)], pa.decimal256(50, 40)), "more than 38 digits"),
        (pa.array([0, 2**62], pa.timestamp("s")), "9999"),
        (pa.array([None, (1, 2, 3)], pa.month_day_nano_interval()), "no type"),
        (pa.array(pd.PeriodIndex([None, "2024-03"], freq="M")), "pandas.period"),
        (CATEGORICAL_PERIODS, "pandas.period"),
        (pa.ListArray.from_arrays([0, 1, 2], CATEGORICAL_PERIODS), "no type"),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_a_bad_value_is_an_error_only_if_its_column_is_used(array: Any, message: str) -> None:
    table = pa.table({"x": array, "y": [1, 2]})
    with pytest.raises(mrflow.Error, match=message) as caught:
        run("t", table)
    assert caught.value.message.startswith("t, line 2: column `x`: ")
    assert run("t | map y", table).rows == [(1,), (2,)]


def test_a_character_that_is_cut_between_two_rows_is_an_error() -> None:
    halves = pa.array([b"a", b"b\xc3", b"\xa9"]).view(pa.string())
    with pytest.raises(mrflow.Error, match="line 2: column `x`: .*not UTF-8"):
        run("t", pa.table({"x": halves}))


def test_an_error_names_its_row_whatever_the_splits() -> None:
    table = pa.concat_tables([column(["1"] * 5000), column(["2"] * 4999 + ["x", "y"])])
    for settings in [{"threads": 1}, {"threads": 3, "split_size": 999}]:
        with pytest.raises(mrflow.Error, match="t, line 10000"):
            run("t | map number(x)", table, **settings)


def test_every_library_takes_a_result_and_gives_a_table() -> None:
    row = {
        "i": 1,
        "f": 0.5,
        "s": "é",
        "b": True,
        "d": date(2024, 3, 9),
        "t": MOMENT,
        "l": [1],
        "r": {"a": "x"},
    }
    rows = [row, dict.fromkeys(row)]
    result = run("t", pa.Table.from_pylist(rows))
    assert result.to_dicts() == pl.DataFrame(result).to_dicts() == pa.table(result).to_pylist() == rows
    assert duckdb.execute("from result").fetchall() == result.rows
    pandas = pd.DataFrame.from_arrow(result)
    for table in [pl.DataFrame(result), pandas, duckdb.sql("from result"), result, result.tables[0]]:
        assert run("t", table).to_dicts() == rows


def test_the_special_columns_of_polars_and_duckdb() -> None:
    frame = pl.DataFrame({"c": ["b", "a", None], "n": [None] * 3}).with_columns(
        pl.col("c").cast(pl.Categorical), e=pl.col("c").cast(pl.Enum(["a", "b"])), l=pl.lit([None])
    )
    assert run("t", frame.slice(1)).rows == [("a", None, "a", [None]), (None, None, None, [None])]
    assert run("t", frame["n"]).rows == [(None,)] * 3
    wide = pl.DataFrame({"x": pl.Series([1], dtype=pl.Int128), "y": [2]})
    assert run("t | drop x", wide).rows == [(2,)]
    with pytest.raises(mrflow.Error, match="int128"):
        run("t", wide)
    query = duckdb.sql(
        "select sum(2::bigint ** 0)::hugeint * 10000000000000000000, 'b'::enum('a', 'b'), map {1: 2}"
    )
    assert run("t", query).rows == [(10**19, "b", [{"key": 1, "value": 2}])]


def test_the_index_of_pandas() -> None:
    frame = pd.DataFrame({"id": [1, 2, 3, 4], "x": [5, 0, 7, 8]})
    assert run("t", frame[frame.x > 0]).fields == ["id", "x"]
    assert run("t", frame.set_index("id")).rows[0] == (1, 5)
    assert run("t", frame.rename_axis("row")).fields == ["row", "id", "x"]
    assert run("t", frame.set_index("id", drop=False)).fields == ["id", "x"]
    assert run("t", frame.groupby(["id", "x"]).size()).fields == ["id", "x", "value"]
    assert run("t", frame.set_axis(list("abcd"))).to_dicts()[0] == {"index": "a", "id": 1, "x": 5}


def test_an_index_with_the_name_of_a_column_is_not_lost() -> None:
    groups = pd.DataFrame({"city": ["a", "b", "a"], "n": [1, 2, 3]}).groupby("city")
    assert run("t", groups.city.count()).to_dicts() == [{"city": "a", "value": 2}, {"city": "b", "value": 1}]
    assert run("t", groups.agg({"city": ["count"]})).rows == [("a", 2), ("b", 1)]
    with pytest.raises(ValueError, match="an index and a column named `city`"):
        run("t", groups.agg(city=("n", "sum")))


def test_a_session_keeps_a_frame_as_it_was_passed() -> None:
    frame = pd.DataFrame({"n": [1, 2], "f": [0.5, 1.5], "s": ["a", "b"]})
    series = pd.Series([1, 2])
    session = mrflow.Session()
    session.run("", tables={"frame": frame, "series": series})
    frame.loc[0, "n"] = frame.loc[0, "f"] = series[0] = 9
    assert session.run("frame").rows == [(1, 0.5, "a"), (2, 1.5, "b")]
    assert session.run("series").rows == [(1,), (2,)]


def test_a_dictionary_keeps_the_meaning_of_its_values() -> None:
    codes = pa.array([1, None, 0], pa.int8())
    documents = pa.DictionaryArray.from_arrays(codes, pa.array(["[1]", '{"a": 2}'], pa.json_()))
    assert run("t", pa.table({"x": documents})).rows == [({"a": 2},), (None,), ([1],)]


def test_odd_tables() -> None:
    names = ["a b", "", "é`", "file", "count", "A B"]
    assert run("t", pa.table([[1]] * len(names), names)).fields == names
    assert run("t | map `a b`", pa.table({"a b": [1]})).rows == [(1,)]
    with pytest.raises(mrflow.Error, match='two columns named "a"'):
        run("t", pa.table([[1], [2]], ["a", "a"]))
    assert run("t | reduce count()", column([1, 2, 3]).select([])).rows == [(3,)]
    assert len(run("t", column([1, 2, 3]).select([]))) == 3
    assert run("t", pa.array([1, 2])).to_dicts() == [{"value": 1}, {"value": 2}]
    assert run("t", pl.Series("s", [1])).fields == ["s"]
    assert run("t", pa.array([{"a": 1}, None, {"a": 2}]).slice(1)).rows == [(None,), (2,)]


def test_long_values_make_short_batches() -> None:
    table = column(["é" * 2**19] * 20 + ["a"] * 5000)
    assert run("t | reduce sum(len(x))", table, threads=1).rows == [(20 * 2**19 + 5000,)]
    with pytest.raises(mrflow.Error, match="line 2: column `x`: the row is larger than 128 MiB"):
        run("t", pa.table({"x": pa.ListArray.from_arrays([0, 1, 2**30], pa.nulls(2**30))}))


def test_a_table_works_like_a_let() -> None:
    tables = {"a": column([1, 2, 3]), "b": pl.DataFrame({"x": [2, 3, 4], "y": ["p", "q", "r"]})}
    result = mrflow.run(
        """
        fn above(rows, least) = rows | where x > least
        a | join b on x | above(2)
        a | where x in (b | map x) and x < (a | reduce max(x))
        a | union a | reduce count()
        b | stream ["tr", "a-z", "A-Z"] | take 1
        a | store "a"
        let a = a | take 1
        a
        """,
        tables=tables,
    )
    assert [table.rows for table in result.tables] == [[(3, "q")], [(2,)], [(6,)], [("2\tP",)], [(1,)]]
    assert mrflow.run("x | where x > 1", tables={"x": tables["a"]}).rows == [(2,), (3,)]
    with pytest.raises(mrflow.Error, match="did you mean `sales`"):
        mrflow.run("sale | count", tables={"sales": column([1])})


def test_a_stream_of_python_code_is_read_once() -> None:
    def stream(failure: BaseException | None) -> Any:
        def batches() -> Iterator[Any]:
            yield from column([1, 2]).to_batches() * 2
            if failure:
                raise failure

        return pa.RecordBatchReader.from_batches(column([1]).schema, batches())

    assert run("t | union t | reduce sum(x)", stream(None)).rows == [(12,)]
    connection = duckdb.connect()
    assert run("t | reduce sum(x)", connection.from_arrow(stream(None))).rows == [(6,)]
    with pytest.raises(mrflow.Error, match="no more rows today"):
        run("t", stream(RuntimeError("no more rows today")))
    with pytest.raises(KeyboardInterrupt):
        run("t", stream(KeyboardInterrupt()))


def test_values_that_python_cannot_hold_are_refused() -> None:
    result = run("t", column([1], pa.timestamp("ns")))
    assert "00:00:00.000000001" in repr(result)
    with pytest.raises(ValueError, match="cannot hold"):
        result.to_dicts()


CELLS = [
    "1",
    "-20",
    "2.50",
    "007",
    "9" * 25,
    "1e-30",
    "2024-03-09",
    "2024-03-09 10:00",
    "2024-03-09T10:00:00Z",
]


@pytest.mark.parametrize("seed", range(4))
def test_a_result_is_what_parquet_would_hold_with_any_settings(seed: int) -> None:
    """Each column has one usual kind of value, and a single other value somewhere."""
    generator = random.Random(seed)
    cells: list[Any] = [*CELLS, "TRUE", "x", ""]
    values: list[Any] = [1, 0.5, "1", True, None, [1], {"a": 1}]

    def rows(choices: list[Any]) -> list[tuple[Any, ...]]:
        columns = [[generator.choice(choices)] * 300 for _ in range(12)]
        for one in columns:
            one[generator.randrange(300)] = generator.choice(choices)
        return list(zip(*columns, strict=True))

    names = [f"c{number}" for number in range(12)]
    Path("in.csv").write_text("\n".join(",".join(row) for row in [names, *rows(cells)]))
    Path("in.jsonl").write_text(
        "\n".join(json.dumps(dict(zip(names, row, strict=True))) for row in rows(values))
    )
    late = generator.choice(CELLS[2:5])
    for script in [
        'load "in.csv" with header = true | set nested = [{a: c0, b: [c1, null]}]',
        'load "in.jsonl"',
        f"range(0, 70000) | map n, late = if n == 69999 then {late} else 1, none = null",
    ]:
        mrflow.run(script + ' | store "out.parquet"')
        expected = pq.read_table("out.parquet")
        assert pa.table(mrflow.run(script, threads=1)).equals(expected)
        assert pa.table(mrflow.run(script, threads=3, split_size=500, optimize=False)).equals(expected)
    result = mrflow.run('load "in.jsonl"')
    assert (
        len(pl.DataFrame(result))
        == len(pd.DataFrame.from_arrow(result))
        == len(pa.table(duckdb.sql("from result")))
        == 300
    )
