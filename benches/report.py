"""Keeps the results of a run, and shows them as Markdown tables."""

from __future__ import annotations

import json
import statistics
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from catalog import JOBS, SUITES, THREADS, Job
from measure import SAME_BYTES, SLOW_PEER_FACTOR, Run, Timing, Timings

# The timings of each job.
Table = dict[str, Timings]

TITLES = {"duckdb": "DuckDB", "polars": "Polars", "chdb": "ClickHouse"}

# The sets of jobs that the summary reports on.
GROUPS: dict[str, Callable[[Job], bool]] = {
    "the typical jobs, without `join`": lambda job: job.suite == "typical" and job.name != "join",
    "all that read text, CSV or JSON": lambda job: not job.reads_parquet,
    "all that read Parquet": lambda job: job.reads_parquet,
}


@dataclass
class Results:
    machine: str
    peer_versions: dict[str, str]
    rounds: int
    tables: dict[str, Table] = field(default_factory=dict)
    # The nanoseconds that each entry of the sweep costs a row, at each size.
    sweep: dict[str, dict[str, float]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    @property
    def method(self) -> str:
        return f"Medians of {self.rounds}, on {THREADS} threads."

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n", encoding="utf-8")

    @staticmethod
    def load(path: Path) -> Results:
        document = json.loads(path.read_text(encoding="utf-8"))
        for table in document["tables"].values():
            for timings in table.values():
                for name, saved in timings.items():
                    timings[name] = Timing([Run(**run) for run in saved["runs"]], saved["agreement"])
        return Results(**document)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def megabytes(timing: Timing) -> str:
    return f"{timing.peak_bytes / 1e6:.0f} MB"


def cell(timing: Timing) -> str:
    return (
        f"{duration(timing.seconds)}, {megabytes(timing)}" if timing.peak_bytes else duration(timing.seconds)
    )


def peers_of(timings: Timings) -> list[Timing]:
    return [timing for name, timing in timings.items() if name in TITLES]


def speedup(timings: Timings) -> float | None:
    """The fastest peer's time over mrflow's."""
    peers = peers_of(timings)
    return min(peer.seconds for peer in peers) / timings["mrflow"].seconds if peers else None


def markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def comparisons(table_name: str, timings: Timings) -> dict[str, str]:
    """The columns that follow the contenders' own, by their titles."""
    if times := speedup(timings):
        return {"fastest peer / mrflow": f"**{times:.2f}x**"}
    (first_name, first), *others = timings.items()
    columns = {
        f"{name} / {first_name}": f"**{other.seconds / first.seconds:.2f}x**" for name, other in others
    }
    if table_name == "threads":
        # By Amdahl's law, two threads take `serial + (1 - serial) / 2` of the time of one.
        serial = 2 * first.seconds / timings["1 thread"].seconds - 1
        columns["serial share"] = f"{min(max(serial, 0), 1):.0%}"
        columns["cores in use"] = f"{first.cpu_seconds / first.seconds:.2f}"
    return columns


def timing_table(name: str, table: Table) -> str:
    fullest = max(table.values(), key=len)
    header = [
        "job",
        *(TITLES.get(contender, contender) for contender in fullest),
        *comparisons(name, fullest),
    ]
    rows = [
        [
            job,
            *(cell(timings[contender]) if contender in timings else "" for contender in fullest),
            *comparisons(name, timings).values(),
        ]
        for job, timings in table.items()
    ]
    jobs_by_agreement: dict[str, list[str]] = {}
    for job, timings in table.items():
        for agreement in sorted({timing.agreement for timing in timings.values()} - {SAME_BYTES}):
            jobs_by_agreement.setdefault(agreement, []).append(job)
    notes = [f"{how.capitalize()}: {', '.join(jobs)}." for how, jobs in jobs_by_agreement.items()]
    return "\n\n".join([markdown(header, rows), *notes])


def summary(table: Table) -> str:
    speedups = {job: times for job, timings in table.items() if (times := speedup(timings))}
    rows = []
    for title, is_member in GROUPS.items():
        if group := sorted((times, job) for job, times in speedups.items() if is_member(JOBS[job])):
            mean = statistics.geometric_mean(times for times, _ in group)
            extremes = [f"{times:.2f}x ({job})" for times, job in (group[0], group[-1])]
            rows.append([title, str(len(group)), f"**{mean:.2f}x**", *extremes])
    return markdown(["fastest peer / mrflow", "jobs", "geometric mean", "worst", "best"], rows)


def excess_memory(table: Table) -> str:
    rows = []
    for job, timings in table.items():
        leanest = min(peers_of(timings), key=lambda peer: peer.peak_bytes, default=None)
        if leanest and timings["mrflow"].peak_bytes > leanest.peak_bytes:
            rows.append([job, megabytes(timings["mrflow"]), megabytes(leanest)])
    if not rows:
        return "In no job does mrflow take more memory than the leanest peer."
    return markdown(["more memory than the leanest peer", "mrflow", "that peer"], rows)


def sweep_table(sweep: dict[str, dict[str, float]]) -> str:
    """The entries that cost most at the last size come first."""
    worst_first = sorted(sweep.items(), key=lambda entry: -list(entry[1].values())[-1])
    header = ["entry", *(f"ns a row, of {size}" for size in worst_first[0][1])]
    rows = (
        [entry.replace("|", r"\|"), *(f"{cost:.0f}" for cost in costs.values())]
        for entry, costs in worst_first
    )
    return markdown(header, rows)


def show(results: Results) -> str:
    parts = [f"{results.method} Cells give time and peak memory."]
    against_peers = {
        job: timings
        for suite in SUITES
        for job, timings in results.tables.get(suite, {}).items()
        if peers_of(timings)
    }
    if against_peers:
        parts[0] += (
            f" A peer stops running a job once it takes over {SLOW_PEER_FACTOR}x the fastest peer's time."
        )
        parts += ["### summary", summary(against_peers), excess_memory(against_peers)]
    for name, table in results.tables.items():
        parts += [f"### {name}", timing_table(name, table)]
    if results.sweep:
        parts += ["### sweep", sweep_table(results.sweep)]
    parts += [f"FAILED {failure}" for failure in results.failures]
    return "\n\n".join(parts)
