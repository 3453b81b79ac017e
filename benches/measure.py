"""Times commands in turn, and checks their output against that of the first."""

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
from itertools import zip_longest
from pathlib import Path

from catalog import BENCHES, Job

SAME_BYTES = "same bytes"
SLOW_PEER_FACTOR = 1.5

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


def are_identical(reference: Path, output: Path) -> bool:
    filecmp.clear_cache()
    return filecmp.cmp(reference, output, shallow=False)


def same_bytes(reference: Path, output: Path) -> str:
    if not are_identical(reference, output):
        compare_rows(reference, output, lambda first, second: first == second)
    return SAME_BYTES


def same_values(job: Job, reference: Path, output: Path) -> str:
    if are_identical(reference, output):
        return SAME_BYTES
    command = [sys.executable, str(BENCHES / "compare.py"), job.name, str(reference), str(output)]
    compared = subprocess.run(command, capture_output=True, text=True, check=False)
    if compared.returncode != 0:
        raise BenchmarkError(compared.stderr)
    return compared.stdout.strip()


def tenfold_totals(reference: Path, output: Path) -> str:
    def agree(first: Row, second: Row) -> bool:
        return first[0] == second[0] and [10 * int(cell) for cell in first[1:]] == list(map(int, second[1:]))

    compare_rows(reference, output, agree)
    return "same keys, ten times the totals"


@dataclass
class Contender:
    name: str
    command: list[str]
    # A peer prints the times of its query, which leave out starting Python and the engine.
    is_peer: bool = False
    check: Check = same_bytes
    stdin: str = ""


@dataclass
class Run:
    seconds: float
    cpu_seconds: float = 0.0
    peak_bytes: int = 0


@dataclass
class Timing:
    runs: list[Run] = field(default_factory=list)
    agreement: str = SAME_BYTES

    @property
    def seconds(self) -> float:
        return statistics.median(run.seconds for run in self.runs)

    @property
    def cpu_seconds(self) -> float:
        return statistics.median(run.cpu_seconds for run in self.runs)

    @property
    def peak_bytes(self) -> int:
        return max(run.peak_bytes for run in self.runs)


# One job's timings by contender. The first contender is the one that the others are compared with.
Timings = dict[str, Timing]


def run_once(contender: Contender) -> tuple[Run, bytes]:
    """Return the measurements and the standard output of one run."""
    with (
        tempfile.TemporaryFile("w+") as stdin,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        stdin.write(contender.stdin)
        stdin.seek(0)
        start = time.perf_counter()
        process = subprocess.Popen(contender.command, stdin=stdin, stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        printed = stdout.read()
        complaint = stderr.read().decode(errors="replace")
    if process.returncode != 0:
        raise BenchmarkError(f"{contender.name} ended with status {process.returncode}:\n{complaint}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    if contender.is_peer:
        seconds, cpu_seconds = map(float, printed.split())
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(seconds, cpu_seconds, peak), printed


def without_slow_peers(contenders: list[Contender], timings: Timings) -> list[Contender]:
    """A peer that is much slower than another decides no ratio, so it needs no more runs."""
    fastest = min((timings[peer.name].seconds for peer in contenders if peer.is_peer), default=0.0)
    return [
        one
        for one in contenders
        if not one.is_peer or timings[one.name].seconds <= SLOW_PEER_FACTOR * fastest
    ]


def race(contenders: list[Contender], output: Path, rounds: int) -> Timings:
    """Run contenders that all write `output`. They take turns, so that a slow spell hits them alike."""
    timings = {contender.name: Timing() for contender in contenders}
    reference = output.with_stem("reference")
    reference.unlink(missing_ok=True)
    for round_number in range(rounds):
        for contender in contenders:
            output.unlink(missing_ok=True)
            timing = timings[contender.name]
            timing.runs.append(run_once(contender)[0])
            if not output.is_file() or output.stat().st_size == 0:
                raise BenchmarkError(f"{contender.name} wrote nothing")
            if not reference.exists():
                # Flushed now, or the disk would be busy with it during someone else's run.
                with output.rename(reference).open("rb") as kept:
                    os.fsync(kept.fileno())
            elif round_number == 0 or not contender.is_peer:
                try:
                    timing.agreement = contender.check(reference, output)
                except (BenchmarkError, ValueError) as error:
                    raise BenchmarkError(f"the output of {contender.name} differs: {error}") from error
        contenders = without_slow_peers(contenders, timings)
    output.unlink(missing_ok=True)
    reference.unlink()
    return timings
