"""Scripts, parameters, settings, outputs and errors."""

import json
import pickle
import warnings
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import Any

import mrflow
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest


def test_each_kind_of_output_has_its_place() -> None:
    result = mrflow.run("""
        range(0, 2)
        range(0, 3) | counter odd = count_if(n % 2 == 1) | store "out.csv"
        range(0, 2) | store "-" as csv
        ["a", "b", "a"] | count by line | plot
        ["x"] | map line, length = len(line)
    """)
    assert [type(output).__name__ for output in result.outputs] == [
        "Table",
        "Stored",
        "bytes",
        "Plot",
        "Table",
    ]
    assert [table.rows for table in result.tables] == [[(0,), (1,)], [("x", 1)]]
    assert (result.fields, result.types, len(result)) == (["line", "length"], ["text", "number"], 1)
    assert result.to_dicts() == [{"line": "x", "length": 1}]
    assert result.stored == [mrflow.Stored("out.csv", 3, 1)]
    assert result.printed == b"n\n0\n1\n"
    assert "<svg" in result.plots[0].svg and "count by line" in result.plots[0].text
    assert result.user_counters == {"odd": 1}
    assert mrflow.run("range(0, 2); range(0, 3) | count by n").counters["Map input records"] == 5
    assert "stored 3 rows in out.csv (1 file)" in repr(result)


def test_a_script_without_a_table() -> None:
    result = mrflow.run('range(0, 3) | store "-" as parquet')
    assert (len(result), result.rows, result.fields) == (0, [], [])
    assert result.printed.startswith(b"PAR1") and "not text" in repr(result)
    with pytest.raises(ValueError, match="gave no table"):
        pa.table(result)


def test_a_long_and_wide_table_is_shown_in_part() -> None:
    fields = ", ".join(f"a_long_field_name_{number} = n" for number in range(9))
    result = mrflow.run(f"range(0, 70000) | map {fields}")
    assert repr(result).endswith("the first 20 of 70,000 rows; no room for 4 fields")
    assert result._repr_html_().count("<tr>") == 22
    assert [row[0] for row in result] == list(range(70000))


def test_a_file_finds_its_libraries_beside_it() -> None:
    Path("jobs").mkdir()
    Path("jobs/lib.mr").write_text("fn twice(x) = 2 * x\nfn broken(x) = x + nothing")
    Path("jobs/main.mr").write_text('use "lib.mr"\r\n[21] | map twice(value)', encoding="utf-16")
    assert mrflow.run(Path("jobs/main.mr")).rows == [(42,)]
    with pytest.raises(ValueError, match="pathlib.Path"):
        mrflow.run("jobs/main.mr")
    with pytest.raises(mrflow.Error, match="did you mean"):
        mrflow.run(Path("jobs/mian.mr"))
    with pytest.raises(mrflow.Error) as caught:
        mrflow.run('use "jobs/lib.mr"; [1] | map broken(value)')
    assert (caught.value.file, caught.value.line) == ("jobs/lib.mr", 2)


@pytest.mark.parametrize(
    ("default", "given", "expected"),
    [
        ('""', '"; range(0, 9) | store "x" # {a} =', '"; range(0, 9) | store "x" # {a} ='),
        ('""', "007", "007"),
        ('""', Path("a b/c.txt"), "a b/c.txt"),
        ("0", 10**30, 10**30),
        ("0", np.int16(-3), -3),
        ("0", Decimal("0.10000000000000000001"), Decimal("0.10000000000000000001")),
        ("0", 1e-7, Decimal("0.0000001")),
        ("float(0)", np.float64(0.1), 0.1),
        ("false", True, True),
        ("true", np.False_, False),
        ('date("2000-01-01")', date(2024, 2, 29), date(2024, 2, 29)),
        ('datetime("2000-01-01")', datetime(2024, 3, 9, 1, 2, 3, 4), datetime(2024, 3, 9, 1, 2, 3, 4)),
        (
            "now()",
            datetime(2024, 3, 9, 2, tzinfo=timezone(timedelta(hours=2))),
            datetime(2024, 3, 9, tzinfo=UTC),
        ),
        ("null", 5, 5),
        ("null", True, True),
        ("null", date(2024, 2, 29), date(2024, 2, 29)),
    ],
)
def test_a_parameter_stays_a_value(default: str, given: Any, expected: object) -> None:
    [(value,)] = mrflow.run(f"param x = {default}; [0] | map y = x", params={"x": given}).rows
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"params": {"x": None}}, TypeError, "the parameter `x` must be a str"),
        ({"params": {"x": [1]}}, TypeError, "not list"),
        ({"params": {"x": np.timedelta64(1, "D")}}, TypeError, "not timedelta64"),
        ({"params": {"x": float("nan")}}, ValueError, "finite"),
        ({"params": {"x": pd.NaT}}, ValueError, "is NaT"),
        ({"params": {"x": "one"}}, mrflow.Error, "default's type"),
        ({"params": {"y": 1}}, mrflow.Error, "no parameter `y`"),
        ({"tables": pa.table({"a": [1]})}, TypeError, "takes a dict"),
        ({"tables": {"t": [1]}}, TypeError, "the table `t` has the type list"),
        ({"threads": 0}, ValueError, "for `threads`"),
        ({"split_size": "much"}, ValueError, "for `split_size`"),
        ({"now": "today"}, ValueError, "ISO form"),
        ({"thread": 2}, TypeError, "no setting `thread`"),
        ({"reducers": 2}, TypeError, "no setting `reducers`"),
    ],
)
def test_a_wrong_argument(arguments: dict[str, Any], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        mrflow.run("param x = 1; [x]", **arguments)


def test_settings_reach_the_engine() -> None:
    moment = datetime(2024, 3, 9, 14, 30, tzinfo=UTC)
    assert mrflow.run("[now()]", now=moment, memory="64M", threads=1).rows == [(moment,)]
    script = "range(0, 100) | count by n % 2"
    assert mrflow.run(script, combiner=False).counters["Reduce input records"] == 100
    assert mrflow.run(script).counters["Reduce input records"] < 100
    Path("box").mkdir()
    Path("outside.txt").write_text("secret")
    mrflow.run('t | store "box/in.csv"', tables={"t": pa.table({"a": [1]})}, sandbox="box")
    for script in ['load "outside.txt"', '[1] | stream ["cat"]']:
        with pytest.raises(mrflow.Error, match="sandbox"):
            mrflow.run(script, sandbox="box")


def test_an_error_carries_the_diagnostic() -> None:
    with pytest.raises(mrflow.Error) as caught:
        mrflow.run("# é\n['é'] | cuont")
    for error in [caught.value, pickle.loads(pickle.dumps(caught.value))]:
        assert (error.file, error.line, error.column) == ("script", 2, 9)
        assert error.help == "did you mean `count`?"
        assert "cuont" in error.message and "['é'] | cuont" in str(error)


def test_dropped_rows_give_a_warning_at_the_callers_line() -> None:
    script = '["1", "x"] | try map number(line)'
    with pytest.warns(mrflow.ScriptWarning, match="`try` dropped 1 row") as caught:
        assert mrflow.run(script).rows == [(1,)]
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.warns(mrflow.ScriptWarning), pytest.raises(mrflow.Error):
        mrflow.run(script + '; ["x"] | map number(line)')
    with warnings.catch_warnings(action="error"), pytest.raises(mrflow.ScriptWarning):
        mrflow.run(script)


def test_a_session_follows_a_table_that_is_passed_again() -> None:
    session = mrflow.Session()
    session.run("let total = t | reduce sum(a); fn twice(x) = 2 * x", tables={"t": pa.table({"a": [1, 2]})})
    with pytest.raises(mrflow.Error):
        session.run("total | cuont")
    assert session.run("total | map twice(sum)").rows == [(6,)]
    before = pa.total_allocated_bytes()
    for _ in range(3):
        assert session.run("total", tables={"t": pa.table({"b": [0] * 10**5, "a": [1] * 10**5})}).rows == [
            (10**5,)
        ]
    session.run("", tables={"t": pa.table({"a": [5]})}, threads=1)
    assert pa.total_allocated_bytes() - before < 10**5
    assert session.run("total").rows == [(5,)]


def test_explain_and_trace() -> None:
    tables = {"sales": pa.table({"city": ["Oslo", "Lima", "Oslo"]})}
    script = "sales | count by city"
    assert "combine" in mrflow.explain(script, tables=tables)
    assert "file" not in mrflow.explain(script, tables=tables)
    assert len(json.loads(mrflow.explain(script, tables=tables, format="json"))["statements"]) == 1
    trace = mrflow.trace(script, tables=tables, reducers=2)
    assert "Oslo" in trace.text and "Oslo" in str(trace.html)
    assert mrflow.trace(script, tables=tables, cost=True).html is None
    with pytest.raises(ValueError, match="`naive_combiner` cannot be used with `combiner=False`"):
        mrflow.trace(script, tables=tables, naive_combiner=True, combiner=False)
    with pytest.warns(mrflow.ScriptWarning, match="skipped"):
        mrflow.explain('[1] | store "a.csv"; load "a.csv"')
