"""The book's examples, the example notebook, the cell magic, and the types that the package declares."""

import doctest
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import mrflow
import nbformat
from nbclient import NotebookClient

ATTACK = '</td></script><img src=x onerror="alert(1)">$x$'


def test_the_examples_of_the_book(project: Path) -> None:
    page = project / "book/src/python.md"
    # The fences become empty lines, which end an example's output and keep the line numbers.
    text = re.sub(r"(?m)^```.*$", "", page.read_text())
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert failed == 0 and attempted > 20
    assert doctest.testmod(mrflow) == (0, 2)


def test_the_stubs_and_annotations_fit_the_module() -> None:
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "mrflow._native"], check=True)
    assert Path(mrflow.__file__).with_name("py.typed").exists()


def tags(html: str) -> list[tuple[str, dict[str, str | None]]]:
    found = []

    class Collector(HTMLParser):
        def handle_starttag(self, tag: str, attributes: list[tuple[str, str | None]]) -> None:
            found.append((tag, dict(attributes)))

    Collector().feed(html)
    return found


def test_data_is_only_shown_as_text() -> None:
    script = f"param x = ''; let rows = [x] | map `{ATTACK}` = line, r = {{`{ATTACK}`: 1}}; "
    script += "rows; rows | store '-'; "
    result = mrflow.run(script + "[x] | count by line | plot with title = x", {"x": ATTACK})
    html = result._repr_html_()
    assert "&lt;img" in html and not any("onerror" in attributes for _, attributes in tags(html))
    assert "img" not in dict(tags(result.plots[0].svg))
    trace = mrflow.trace("param x = ''; [x] | count by line", {"x": ATTACK})
    [_, (tag, attributes)] = tags(str(trace._repr_html_()))
    assert (tag, attributes["sandbox"], attributes["srcdoc"]) == ("iframe", "allow-scripts", trace.html)


def shown(cell: Any) -> str:
    """The richest form of each output of a cell."""
    parts = []
    for output in cell.outputs:
        data = output.get("data", {})
        rich = data.get("text/html") or data.get("image/svg+xml") or data.get("text/plain")
        parts.append(rich or output.get("text") or "\n".join(output["traceback"]))
    return "\n".join(parts)


def test_the_notebook_and_mistakes_in_cells(project: Path) -> None:
    notebook = nbformat.read("examples/notebook.ipynb", as_version=4)
    expected = [
        "",
        "<table>",
        "<svg",
        "Job 1",
        "<iframe",
        "",
        "",
        "São Paulo",
        "coffee",
        "`try` dropped 1 row",
    ]
    more_cells = {
        "%%mrflow\nwords": "nothing is named `words`",
        "%%mrflow -t missing\n1": "no variable `missing`",
        "%%mrflow -t least\n1": "the table `least` has the type int",
        "%%mrflow --threads 0\n1": "invalid value",
        "%%mrflow --reducers 2\n1": "--reducers works only with --trace",
        "%%mrflow --nothing\n1": "unrecognized arguments",
        "%%mrflow -t rows=sales -p 'x={least} $least\\'\nparam x; rows | take 1 | map x": "{least} $least\\<",
        '%%mrflow\nrows | take 2 | store "two.csv"': "stored 2 rows in two.csv",
        '%%mrflow\n["1", "two", "3"] | try map n = number(line)': "`try` dropped 1 row",
        'mrflow.run("[1] | cuont")': "did you mean `count`?",
    }
    for source in more_cells:
        notebook.cells.append(nbformat.v4.new_code_cell(source, metadata={"tags": ["raises-exception"]}))
    NotebookClient(notebook, timeout=100, resources={"metadata": {"path": "examples"}}).execute()

    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell, part in zip(cells, [*expected, *more_cells.values()], strict=True):
        text = shown(cell)
        assert part in text if part else text == "", cell.source
        assert "Traceback" not in text and ".py" not in text, cell.source
