"""Checks the arguments of a call, and brings them into the form that the compiled module takes."""

from __future__ import annotations

import datetime
import numbers
import os
import sys
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias, TypedDict

from . import _native


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, *arguments: Any, **keywords: Any) -> object: ...


class ArrowArray(Protocol):
    def __arrow_c_array__(self, *arguments: Any, **keywords: Any) -> object: ...


Script: TypeAlias = str | os.PathLike[str]
Parameters: TypeAlias = Mapping[str, str | float | Decimal | datetime.date | os.PathLike[str]]
Tables: TypeAlias = Mapping[str, ArrowStream | ArrowArray]


class Settings(TypedDict, total=False):
    """The options of the command that have the same names. `None` means the default."""

    threads: int | None
    memory: int | str | None
    split_size: int | str | None
    combiner: bool
    optimize: bool
    now: datetime.date | str | None
    sandbox: str | os.PathLike[str] | None


class TraceSettings(Settings, total=False):
    """The options of `mrflow trace`."""

    mappers: int | None
    reducers: int | None
    key: str | int | None
    rows: int | None
    all: bool
    cost: bool
    naive_combiner: bool
    naive_partitioner: bool
    fail_task: int | None
    fail_reducer: int | None
    slow_task: int | None


ON_BY_DEFAULT = {"combiner", "optimize"}
OFF_BY_DEFAULT = {"all", "cost", "naive_combiner", "naive_partitioner"}


class Choices(NamedTuple):
    options: list[str]
    parameters: list[tuple[str, str]]
    sandbox: Path | None


class Request(NamedTuple):
    script: Script
    tables: list[tuple[str, _native.Table]]
    choices: Choices
    is_last: bool


def check_keywords(keywords: Mapping[str, object], allowed: type) -> None:
    for name in keywords:
        if name not in allowed.__annotations__:
            raise TypeError(
                f"there is no setting `{name}`; the settings are {', '.join(allowed.__annotations__)}"
            )


def make_request(
    script: Script,
    params: Parameters | None,
    tables: Tables | None,
    settings: Mapping[str, Any],
    is_last: bool,
) -> Request:
    if not isinstance(script, str | os.PathLike):
        raise TypeError(f"a script is a str, or the Path of a file, and not {type(script).__name__}")
    # Unlike Path.is_file, this does not fail on a text that is too long for a path.
    if isinstance(script, str) and script.endswith(".mr") and os.path.isfile(script):  # noqa: PTH113
        raise ValueError(f"a str is the script itself; to run the file, pass pathlib.Path({script!r})")
    sandbox = settings.get("sandbox")
    choices = Choices(
        [option for name, value in settings.items() for option in as_options(name, value)],
        [(name, as_text(value, f"the parameter `{name}`")) for name, value in named(params, "params")],
        None if sandbox is None else Path(sandbox).absolute(),
    )
    inputs = [(name, as_table(source, name, is_kept=not is_last)) for name, source in named(tables, "tables")]
    return Request(script, inputs, choices, is_last)


def named(values: Mapping[str, object] | None, keyword: str) -> list[tuple[str, object]]:
    if values is None:
        return []
    if not isinstance(values, Mapping) or not all(isinstance(name, str) for name in values):
        raise TypeError(f'`{keyword}` takes a dict with names as keys, as in {keyword}={{"name": …}}')
    return list(values.items())


def as_options(name: str, value: object) -> list[str]:
    option = name.replace("_", "-")
    if value is None or name == "sandbox":
        return []
    if name in ON_BY_DEFAULT:
        return [] if value else [f"--no-{option}"]
    if name in OFF_BY_DEFAULT:
        return [f"--{option}"] if value else []
    return [f"--{option}={as_text(value, f'`{name}`')}"]


def as_text(value: object, what: str) -> str:
    """The text that would follow `-p name=`. It is never parsed as a part of the script."""
    numpy = sys.modules.get("numpy")
    if isinstance(value, bool) or numpy and isinstance(value, numpy.bool_):
        return "true" if value else "false"
    if isinstance(value, str):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, datetime.date):
        # The missing time of pandas, NaT, is a datetime that is not equal to itself.
        if value != value:
            raise ValueError(f"{what} is {value}, which is not a date or a time")
        return value.isoformat()
    if isinstance(value, numbers.Integral) and hasattr(value, "__index__"):
        return str(int(value))
    if isinstance(value, float | Decimal) or numpy and isinstance(value, numpy.floating):
        number = Decimal(str(value))
        if not number.is_finite():
            raise ValueError(f"{what} is {value}, but the numbers of a script are finite")
        return str(value)
    raise TypeError(
        f"{what} must be a str, int, float, Decimal, bool, date, datetime or Path, "
        f"and not {type(value).__name__}"
    )


def as_table(source: object, name: str, is_kept: bool) -> _native.Table:
    """`is_kept` tells whether a session keeps the table for later calls."""
    if not hasattr(source, "__arrow_c_stream__") and not hasattr(source, "__arrow_c_array__"):
        raise TypeError(
            f"the table `{name}` has the type {type(source).__name__}, which has no __arrow_c_stream__; "
            "pass a table of pandas, Polars, pyarrow or DuckDB, or a result of mrflow"
        )
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.Series):
        # The Series from `groupby("city").city.count()` has the name of its index.
        has_own_name = source.name is not None and source.name not in source.index.names
        source = source.to_frame(source.name if has_own_name else "value")
    if pandas and isinstance(source, pandas.DataFrame):
        source = with_index_as_columns(source, name)
        if is_kept:
            # Arrow shares the memory of some columns, and pandas may later change it in place.
            source = source.copy()
    return _native.Table.from_arrow(source, name)


def with_index_as_columns(frame: Any, table_name: str) -> Any:
    """pandas itself would leave out some named indexes, and pass the row numbers that a filter leaves."""
    columns = list(frame.columns)
    levels = []
    for level, name in enumerate(frame.index.names):
        labels = frame.index.get_level_values(level)
        if name is None and labels.dtype.kind in "iu":
            continue
        if name is None or name not in columns:
            levels.append(level)
        elif not labels.equals(sys.modules["pandas"].Index(frame.iloc[:, columns.index(name)])):
            raise ValueError(
                f"the table `{table_name}` has an index and a column named `{name}`, with different values; "
                "rename one of them, or remove the index with reset_index(drop=True)"
            )
    return (frame.reset_index(levels) if levels else frame).reset_index(drop=True)
