"""Times every stage, function, aggregate and format on its own. `sweep.toml` has the entries.

An entry's cost is its CPU time less that of its baseline, for each row of the input. The baseline reads or
computes the fields that the entry names, and only counts them. Each time is the least of its runs.
"""

from __future__ import annotations

import json
import re
import shutil
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench import Bench, prepare_inputs
from catalog import BENCHES, THREADS
from measure import BenchmarkError, Contender, run_once

BOOK = BENCHES.parent / "book" / "src"
SIZES = [50_000, 1_000_000]
# The rows of clicks.csv at scale 1.
CLICKS = 3_000_000

# The optimizer leaves out those of the computed fields that an entry does not use.
ROWS = """
param data
param out
let clicks = load f"{data}/clicks.csv"
let rows = clicks | set at = time(ts), ratio = load_ms / 7, is_slow = load_ms > 500, parts = split(page, "/"),
                        digits = text(load_ms), sizes = [click_id % 10, number(load_ms), 3]
"""
COLUMNS = ["click_id", "user_id", "ts", "page", "country", "load_ms"]
FIELDS = [*COLUMNS, "at", "ratio", "is_slow", "parts", "digits", "sizes"]
NOTHING = "range(0, 1) | count"


@dataclass
class Entry:
    title: str
    script: str
    baseline: str


def counts(fields: list[str]) -> str:
    return "reduce " + ", ".join(f"{name}_count = count({name})" for name in fields)


def on_rows(title: str, script: str) -> Entry:
    if not re.search(r"\brows\b", script):
        return Entry(title, script, NOTHING)
    used = [name for name in FIELDS if re.search(rf"\b{name}\b", script)]
    return Entry(title, script, f"rows | {counts(used or ['click_id'])}")


def names_in_book(page: str, pattern: str) -> set[str]:
    names = set(re.findall(pattern, (BOOK / page).read_text(encoding="utf-8"), re.MULTILINE))
    if not names:
        raise BenchmarkError(f"{page} no longer lists its names as the sweep expects")
    return names


def read_entries() -> dict[str, dict[str, list[str]]]:
    """The entries by section and name. Tests keep the book's lists of stages and functions complete."""
    sections = tomllib.loads((BENCHES / "sweep.toml").read_text(encoding="utf-8"))
    stages = names_in_book("stages.md", r"^## (\w+)$")
    functions = names_in_book("functions.md", r"^\| `(?:\w+\.)?(\w+)\(")
    formats = names_in_book("reading.md", r"^\| `(\w+)` \| (?:`\.|any other)")
    missing = [
        *stages.difference(sections["stages"]),
        *functions.difference(*sections.values()),
        *formats.difference(sections["formats"]),
    ]
    if missing:
        raise BenchmarkError(f"sweep.toml has no entry for: {', '.join(sorted(missing))}")
    return sections


def entries(sections: dict[str, dict[str, list[str]]]) -> Iterator[Entry]:
    def each(section: str) -> list[str]:
        return [code for codes in sections[section].values() for code in codes]

    for script in each("stages"):
        yield on_rows(f"`{script.removeprefix('rows | ')}`", script)
    for call in each("functions") + each("operators"):
        yield on_rows(f"`{call}`", f"rows | map result = {call} | count result")
    for call in each("windows"):
        yield on_rows(f"`{call}`", f"rows | scan result = {call} per user_id | count result")
    for call in each("aggregates"):
        for key, groups in [("country", "few"), ("user_id", "many")]:
            script = f"rows | reduce result = {call} by {key} | count result"
            yield on_rows(f"`{call}` in {groups} groups", script)
    for extension in each("formats"):
        yield Entry(
            f"store .{extension}", f'clicks | store f"{{out}}/out.{extension}"', f"clicks | {counts(COLUMNS)}"
        )
        columns = counts(["line"] if extension == "txt" else COLUMNS)
        yield Entry(f"load .{extension}", f'load f"{{data}}/copy.{extension}" | {columns}', NOTHING)


def measure(bench: Bench) -> dict[str, dict[str, float]]:
    sections = read_entries()
    out = bench.scratch / "sweep-output"

    def run(script: str, data: Path, rows: int) -> float:
        shutil.rmtree(out, ignore_errors=True)
        script = script.replace("LIBRARY", json.dumps(str(BENCHES / "sweep_library.mr"), ensure_ascii=False))
        options = [f"--threads={THREADS}", f"-pdata={data}", f"-pout={out}", f"-psize={rows}"]
        command = [str(bench.binary), "run", "-q", *options, "-e", f"param size = 0{ROWS}{script}"]
        return run_once(Contender(script, command))[0].cpu_seconds

    @cache
    def cpu_seconds(script: str, data: Path, rows: int) -> float:
        return min(run(script, data, rows) for _ in range(bench.rounds))

    costs: dict[str, dict[str, float]] = {}
    for size in SIZES:
        rows = round(size * bench.scale)
        data = bench.scratch / f"sweep-{size}"
        prepare_inputs(["clicks.csv"], data, rows / CLICKS)
        for extensions in sections["formats"].values():
            for extension in extensions:
                run(f'clicks | store f"{{out}}/out.{extension}"', data, rows)
                # mrflow reads a file that it knows as its own with fewer checks, so the sweep reads a copy.
                shutil.copyfile(out / f"out.{extension}", data / f"copy.{extension}")
        for entry in entries(sections):
            print(f"sweep of {rows} rows: {entry.title}", file=sys.stderr)
            seconds = cpu_seconds(entry.script, data, rows) - cpu_seconds(entry.baseline, data, rows)
            costs.setdefault(entry.title, {})[f"{rows:,}"] = seconds * 1e9 / rows
        shutil.rmtree(data)
    return costs
