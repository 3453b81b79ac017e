"""Times a REPL session on a terminal: from each entry to the next prompt."""

from __future__ import annotations

import os
import pty
import select
import subprocess
import time

from bench import Bench, prepare_inputs
from catalog import THREADS
from measure import BenchmarkError, Run, Timing
from report import Table

INPUTS = ["clicks.csv", "baskets.jsonl", "tpch/lineitem.parquet"]
PROMPT = b"mr> "
PATIENCE_SECONDS = 120

# What is typed, in order, and a word that the answer must hold.
ENTRIES = {
    "first rows of Parquet": ('load "tpch/lineitem.parquet"', b"l_orderkey"),
    "first rows of JSON Lines": ('load "baskets.jsonl"', b"customer"),
    "first rows of CSV": ('load "clicks.csv"', b"click_id"),
    "add a filter": ("| where load_ms > 100", b"click_id"),
    "add an aggregate": ("| reduce clicks = count(), latest = max(ts) by user_id", b"2025-03"),
    "add a sort after it": ("| sort by clicks desc", b"2025-03"),
    ":undo": (":undo", b"2025-03"),
    ":schema": (":schema", b"latest"),
    ":peek": (":peek", b"2025-03"),
}


def read_to_prompt(terminal: int) -> bytes:
    shown = b""
    while not shown.endswith(PROMPT):
        if not select.select([terminal], [], [], PATIENCE_SECONDS)[0]:
            raise BenchmarkError(f"the REPL showed no prompt after {shown[-500:]!r}")
        shown += os.read(terminal, 1 << 16)
    return shown


def session(bench: Bench) -> dict[str, float]:
    terminal, device = pty.openpty()
    # On a dumb terminal the prompt is written once, and not again for each key.
    environment = os.environ | {"TERM": "dumb"}
    command = [str(bench.binary), "repl", f"--threads={THREADS}"]
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdin=device, stdout=device, stderr=device, cwd=bench.data, env=environment
    )
    os.close(device)
    try:
        read_to_prompt(terminal)
        seconds = {"first prompt": time.perf_counter() - start}
        for name, (entry, expected) in ENTRIES.items():
            start = time.perf_counter()
            os.write(terminal, f"{entry}\n".encode())
            shown = read_to_prompt(terminal)
            seconds[name] = time.perf_counter() - start
            if expected not in shown:
                raise BenchmarkError(f"the REPL answered `{entry}` with {shown[-500:]!r}")
        return seconds
    except OSError as error:
        raise BenchmarkError(f"the REPL ended early: {error}") from error
    finally:
        process.kill()
        process.wait()
        os.close(terminal)


def time_entries(bench: Bench) -> Table:
    prepare_inputs(INPUTS, bench.data, bench.scale)
    sessions = [session(bench) for _ in range(bench.rounds)]
    return {name: {"mrflow": Timing([Run(seconds[name]) for seconds in sessions])} for name in sessions[0]}
