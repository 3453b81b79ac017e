"""The functions that run, explain and trace a script."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

from . import _native
from ._request import (
    Parameters,
    Request,
    Script,
    Settings,
    Tables,
    TraceSettings,
    check_keywords,
    make_request,
)
from ._results import Output, Plan, Plot, Result, Stored, Table, Trace

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Session:
    """Remembers definitions and tables from one call to the next, as the REPL does.

    The methods are like the functions of the same names. A call's own settings replace those of the session,
    for that call only.
    """

    # The engine can optimize more if it knows that no later script needs a `let`.
    _is_for_one_call = False

    def __init__(self, **settings: Unpack[Settings]) -> None:
        check_keywords(settings, Settings)
        self._settings = settings
        self._engine = _native.Session()

    def run(
        self,
        script: Script,
        params: Parameters | None = None,
        tables: Tables | None = None,
        **settings: Unpack[Settings],
    ) -> Result:
        check_keywords(settings, Settings)
        outputs, counters, user_counters = self._engine.run(self._request(script, params, tables, settings))
        return Result([wrap(output) for output in outputs], dict(counters), dict(user_counters))

    def explain(
        self,
        script: Script,
        params: Parameters | None = None,
        tables: Tables | None = None,
        *,
        format: Literal["text", "json", "dot"] = "text",
        **settings: Unpack[Settings],
    ) -> Plan:
        check_keywords(settings, Settings)
        return Plan(self._engine.explain(self._request(script, params, tables, settings), format))

    def trace(
        self,
        script: Script,
        params: Parameters | None = None,
        tables: Tables | None = None,
        **settings: Unpack[TraceSettings],
    ) -> Trace:
        check_keywords(settings, TraceSettings)
        return Trace(*self._engine.trace(self._request(script, params, tables, settings)))

    def _request(
        self, script: Script, params: Parameters | None, tables: Tables | None, settings: Mapping[str, object]
    ) -> Request:
        return make_request(script, params, tables, {**self._settings, **settings}, self._is_for_one_call)


class OneCall(Session):
    _is_for_one_call = True


def wrap(output: _native._Output) -> Output:
    if isinstance(output, _native.Table):
        return Table(output)
    if isinstance(output, bytes):
        return output
    return Plot(*output) if len(output) == 2 else Stored(*output)


def run(
    script: Script,
    params: Parameters | None = None,
    tables: Tables | None = None,
    **settings: Unpack[Settings],
) -> Result:
    """Runs a script, which is a str or the Path of a file.

    `params` gives values to the `param`s. `tables` gives names to data frames, as `let` does to rows.
    The settings are `threads`, `memory`, `split_size`, `combiner`, `optimize`, `now` and `sandbox`.

    A mistake in the script or in its data raises `mrflow.Error`.
    """
    return OneCall().run(script, params, tables, **settings)


def explain(
    script: Script,
    params: Parameters | None = None,
    tables: Tables | None = None,
    *,
    format: Literal["text", "json", "dot"] = "text",
    **settings: Unpack[Settings],
) -> Plan:
    """Describes the jobs of a script without running them, as `mrflow explain` does."""
    return OneCall().explain(script, params, tables, format=format, **settings)


def trace(
    script: Script,
    params: Parameters | None = None,
    tables: Tables | None = None,
    **settings: Unpack[TraceSettings],
) -> Trace:
    """Follows a sample of the rows through the jobs. The keywords are the options of `mrflow trace`."""
    return OneCall().trace(script, params, tables, **settings)
