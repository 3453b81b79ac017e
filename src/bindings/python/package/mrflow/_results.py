"""What a call gives back, and how a notebook shows it. Data only ever goes into HTML as escaped text."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple, TypeAlias

from . import _native

# Iterating makes the Python values of this many rows at a time.
ROWS_AT_A_TIME = 4096
# Without these classes, Jupyter would draw the text between two dollar signs as a formula.
NO_FORMULAS = 'class="tex2jax_ignore mathjax_ignore"'


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def preformatted(text: str) -> str:
    return f"<pre {NO_FORMULAS}>{escape(text)}</pre>"


class Rows:
    """The methods of a table. A `Result` has them too, for its last table."""

    _table: _native.Table | None

    @property
    def fields(self) -> list[str]:
        """The names of the fields."""
        return [name for name, _ in self._table.fields()] if self._table else []

    @property
    def types(self) -> list[str]:
        """The types of the fields in the script, such as `text` or `auto`."""
        return [type_name for _, type_name in self._table.fields()] if self._table else []

    @property
    def rows(self) -> list[tuple[Any, ...]]:
        """A new list with a tuple of Python values for each row."""
        return list(self)

    def to_dicts(self) -> list[dict[str, Any]]:
        """A new list with a dict for each row."""
        fields = self.fields
        return [dict(zip(fields, row, strict=True)) for row in self]

    def __len__(self) -> int:
        return self._table.row_count() if self._table else 0

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        if self._table:
            for start in range(0, len(self), ROWS_AT_A_TIME):
                yield from self._table.values(start, ROWS_AT_A_TIME)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A new stream of all rows. The interface allows it to ignore `requested_schema`, and it does."""
        if not self._table:
            raise ValueError("the script gave no table; end it with a pipeline that has no `store` or `plot`")
        return self._table.to_stream()


class Table(Rows):
    """The rows of one statement. pandas, Polars, pyarrow and DuckDB take them without a copy."""

    _table: _native.Table

    def __init__(self, table: _native.Table) -> None:
        self._table = table

    def _note(self, shown: int) -> str:
        return (f"the first {shown} of " if shown < len(self) else "") + counted(len(self), "row")

    def __repr__(self) -> str:
        lines, shown_fields = self._table.head_lines()
        note = self._note(len(self._table.head_cells()))
        if hidden_fields := len(self.fields) - shown_fields:
            note += f"; no room for {counted(hidden_fields, 'field')}"
        return "\n".join([*lines, note])

    def _repr_html_(self) -> str:
        rows = self._table.head_cells()
        are_numbers = [any(row[column][1] for row in rows) for column in range(len(self.fields))]

        def line(tag: str, texts: list[str], style: str = "white-space: pre-wrap") -> str:
            cells = (
                f'<{tag} style="text-align: {"right" if is_number else "left"}; {style}">'
                f"{escape(text)}</{tag}>"
                for text, is_number in zip(texts, are_numbers, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        heading = line("th", self.fields) + line("th", self.types, "font-weight: normal; opacity: 0.7")
        body = "".join(line("td", [text for text, _ in row]) for row in rows)
        return (
            f"<div {NO_FORMULAS}><table><thead>{heading}</thead><tbody>{body}</tbody></table>"
            f"<small>{self._note(len(rows))}</small></div>"
        )


@dataclass(frozen=True, repr=False)
class Plot:
    """The picture of a `plot` that names no file."""

    svg: str
    text: str

    def __repr__(self) -> str:
        return self.text.rstrip("\n")

    def _repr_svg_(self) -> str:
        return self.svg


class Stored(NamedTuple):
    """What a `store`, an `else store` or a `plot into` has written."""

    path: str
    rows: int
    files: int


Output: TypeAlias = Table | Plot | Stored | bytes


def as_text(output: Output) -> str:
    if isinstance(output, Stored):
        return f"stored {counted(output.rows, 'row')} in {output.path} ({counted(output.files, 'file')})"
    if not isinstance(output, bytes):
        return repr(output)
    max_shown_bytes = 10_000
    if b"\0" in output[:max_shown_bytes]:
        return f"printed {counted(len(output), 'byte')} that are not text"
    rest = f"\n… of {counted(len(output), 'byte')}" if len(output) > max_shown_bytes else ""
    return output[:max_shown_bytes].decode(errors="replace").rstrip("\n") + rest


def as_html(output: Output) -> str:
    if isinstance(output, Table):
        return output._repr_html_()
    if isinstance(output, Plot):
        # As an image, the styles of the picture cannot reach the page around it.
        return f'<img alt="plot" src="data:image/svg+xml;base64,{b64encode(output.svg.encode()).decode()}">'
    return preformatted(as_text(output))


class Result(Rows):
    """All that a script gave. It also acts as its last table."""

    def __init__(
        self, outputs: list[Output], counters: dict[str, int], user_counters: dict[str, int]
    ) -> None:
        self.outputs = outputs
        """What the statements gave, in their order."""
        self.tables = [output for output in outputs if isinstance(output, Table)]
        """One for each statement without `store`, `plot` or `expect`."""
        self.plots = [output for output in outputs if isinstance(output, Plot)]
        self.stored = [output for output in outputs if isinstance(output, Stored)]
        self.printed = b"".join(output for output in outputs if isinstance(output, bytes))
        """What `store "-"` has written."""
        self.counters = counters
        """Hadoop's counters, summed over all jobs."""
        self.user_counters = user_counters
        """What the `counter` stages have counted."""
        self._table = self.tables[-1]._table if self.tables else None

    def __repr__(self) -> str:
        return "\n\n".join(map(as_text, self.outputs)) or "no output"

    def _repr_html_(self) -> str:
        return "".join(map(as_html, self.outputs)) or preformatted(repr(self))


class Plan(str):
    """The text that `mrflow explain` prints. A prompt or a notebook shows it without quotes."""

    def __repr__(self) -> str:
        return self.rstrip("\n")


@dataclass(frozen=True, repr=False)
class Trace:
    """What `mrflow trace` shows."""

    text: str
    html: str | None = None
    """The page that shows one step at a time. There is none with `cost=True`."""

    def __repr__(self) -> str:
        return self.text.rstrip("\n")

    def _repr_html_(self) -> str | None:
        if self.html is None:
            return None
        # The page may run its script, but it cannot reach the notebook.
        return (
            f'<div><iframe sandbox="allow-scripts" title="mrflow trace" srcdoc="{escape(self.html)}" '
            'style="width: 100%; height: 680px; border: 1px solid #8884"></iframe></div>'
        )
