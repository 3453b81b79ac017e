"""Times commands in turn, and checks the output of every run against the first."""

from __future__ import annotations

import filecmp
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path

SAME_BYTES = "same bytes"

# Takes the reference and another output. Says how they agree, or raises BenchmarkError.
Check = Callable[[Path, Path], str]
Row = list[bytes]


class BenchmarkError(Exception):
    """A run failed or gave other output, so its time means nothing."""


def compare_rows(reference: Path, output: Path, agree: Callable[[Row, Row], bool]) -> None:
    with reference.open("rb") as left, output.open("rb") as right:
        for number, (first, second) in enumerate(zip_longest(left, right, fillvalue=b""), 1):
            if not (first and second and agree(first.split(b"\t"), second.split(b"\t"))):
                raise BenchmarkError(f"line {number} is {second[:200]!r}, against mrflow's {first[:200]!r}")


def same_bytes(reference: Path, output: Path) -> str:
    filecmp.clear_cache()
    if not filecmp.cmp(reference, output, shallow=False):
        compare_rows(reference, output, lambda first, second: first == second)
    return SAME_BYTES


def same_but_rounded_means(reference: Path, output: Path) -> str:
    """A peer sums floats, so a mean on a tie may round the other way, and a zero may have a sign."""
    inexact = 0

    def agree(first: Row, second: Row) -> bool:
        nonlocal inexact
        if first == second:
            return True
        inexact += 1
        if len(first) != len(second) or first[0] != second[0]:
            return False
        low, mean, high = (
            abs(Decimal(ours.decode()) - Decimal(theirs.decode()))
            for ours, theirs in zip(first[1:], second[1:], strict=True)
        )
        return low == high == 0 and mean <= Decimal("0.1")

    compare_rows(reference, output, agree)
    return (
        f"same keys, minima and maxima; means within 0.1 ({inexact} rows differ)" if inexact else SAME_BYTES
    )


def tenfold_totals(reference: Path, output: Path) -> str:
    def agree(first: Row, second: Row) -> bool:
        return first[0] == second[0] and [10 * int(cell) for cell in first[1:]] == list(map(int, second[1:]))

    compare_rows(reference, output, agree)
    return "same keys, ten times the totals"


@dataclass
class Contender:
    name: str
    command: list[str]
    # A peer prints the time of its query, which leaves out starting Python and the engine.
    times_itself: bool = False
    check: Check = same_bytes
    variant: str | None = None


@dataclass
class Timing:
    runs: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    agreement: str = SAME_BYTES
    variant: str | None = None

    @property
    def seconds(self) -> float:
        return statistics.median(self.runs)


def run_once(contender: Contender) -> tuple[float, int, bytes]:
    """Return the seconds, the peak resident bytes and the standard output of one run."""
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(contender.command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        printed, complaint = stdout.read(), stderr.read().decode(errors="replace")
    if process.returncode != 0:
        raise BenchmarkError(f"{contender.name} ended with status {process.returncode}:\n{complaint}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return float(printed) if contender.times_itself else seconds, peak, printed


def race(contenders: list[Contender], output: Path, rounds: int) -> dict[str, Timing]:
    """Run contenders that all write `output`. They take turns, so that a slow spell hits them alike."""
    timings = {contender.name: Timing(variant=contender.variant) for contender in contenders}
    reference = output.with_name("reference")
    reference.unlink(missing_ok=True)
    for _ in range(rounds):
        for contender in contenders:
            output.unlink(missing_ok=True)
            seconds, peak, _ = run_once(contender)
            timing = timings[contender.name]
            timing.runs.append(seconds)
            timing.peak_bytes = max(timing.peak_bytes, peak)
            if not output.is_file() or output.stat().st_size == 0:
                raise BenchmarkError(f"{contender.name} wrote nothing")
            if not reference.exists():
                # Flushed now, or the disk would be busy with it during someone else's run.
                with output.rename(reference).open("rb") as kept:
                    os.fsync(kept.fileno())
                continue
            try:
                agreement = contender.check(reference, output)
            except (BenchmarkError, ValueError, ArithmeticError) as error:
                raise BenchmarkError(f"the output of {contender.name} differs: {error}") from error
            if agreement != SAME_BYTES:
                timing.agreement = agreement
    return timings
