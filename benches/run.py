"""Times mrflow against DuckDB, Polars and ClickHouse, and against itself. Prints Markdown.

suites against the peers, which `jobs` names together:
  typical   eight typical jobs
  shapes    other spellings, keys and files
  everyday  everyday jobs on CSV, JSON and Parquet
  tables    reshaping, windows, range joins, functions and workbooks
  hadoop    sort, grep, an inverted index, PageRank, k-means and sessions
  h2o       the group-by and join questions of H2O's benchmark
  tpch      the 22 questions of TPC-H

suites of mrflow alone:
  memory    the two largest shuffles, with and without --memory 128M
  threads   every job on one thread and on two, and its serial share
  input     an input against ten copies of it; `scaling` names this suite and `threads`
  startup   a script that does next to nothing
  library   the same jobs through the command, the REPL and the library
  repl      the wait after each entry of a session on a terminal
  sweep     what each stage, function, aggregate and format costs a row

mrflow's time is that of its whole process; a peer's is that of its query alone. Inputs are in the page
cache, and the old output is deleted before the clock starts. Outputs are checked against mrflow's
first. Memory is the largest resident size in any run: a peer's includes Python, and on Linux
none reads lower than this script's own, which a child inherits. It runs on Linux and macOS.
"""

from __future__ import annotations

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import sweep
import terminal
from bench import Bench
from catalog import BENCHES, JOBS, SUITES, Job
from chart import chart
from measure import BenchmarkError, Timings
from report import TITLES, Results, show

TARGET = BENCHES.parent / "target"


def jobs_of(suite: str) -> list[Job]:
    return [job for job in JOBS.values() if job.suite == suite]


def named(*names: str) -> list[Job]:
    return [JOBS[name] for name in names]


# The suites that time jobs: how they do it, and which jobs.
JOB_SUITES: dict[str, tuple[Callable[[Bench, Job], Timings], list[Job]]] = {
    **{suite: (Bench.against_peers, jobs_of(suite)) for suite in SUITES},
    "memory": (Bench.in_little_memory, named("bigrams", "secondary_sort")),
    "threads": (Bench.on_one_thread, list(JOBS.values())),
    # A sort has no totals to check, and its output would grow to gigabytes.
    "input": (Bench.on_tenfold_input, [job for job in jobs_of("typical") if job.name != "secondary_sort"]),
    "startup": (Bench.starting, [Job(BENCHES / "startup.mr")]),
    "library": (
        Bench.through_repl_and_library,
        named("parquet_lookup", "wordcount", "join", "sessions", "q03"),
    ),
}
ALL_SUITES = [*JOB_SUITES, "repl", "sweep"]
SUITE_GROUPS = {"jobs": SUITES, "scaling": ["threads", "input"], "all": ALL_SUITES}


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add(
        "--suites",
        nargs="+",
        choices=[*ALL_SUITES, *SUITE_GROUPS],
        metavar="SUITE",
        help="or all (default: jobs)",
    )
    add(
        "--jobs",
        nargs="+",
        choices=[*JOBS, "startup"],
        metavar="JOB",
        help="only these scripts of benches/jobs",
    )
    add("--peers", nargs="+", choices=[*TITLES, "none"], default=list(TITLES))
    add("--runs", type=int, default=3, help="how many runs a median is taken of (default: 3)")
    add("--binary", type=Path, help="an mrflow to time, instead of building one")
    add("--data", type=Path, help="the folder of inputs; those that are missing are made")
    add("--scale", type=float, default=1.0, help="the size of inputs to make; 1 is about 240 MB a job")
    add("--json", type=Path, help="write every run's time here")
    add("--from-json", type=Path, help="run nothing, and show the results that --json wrote")
    add("--svg", type=Path, help="draw the first table against the peers here")
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    chosen = args.suites or (["jobs", "startup"] if args.jobs else ["jobs"])
    suites = [suite for name in chosen for suite in SUITE_GROUPS.get(name, [name])]
    args.suites = [suite for suite in ALL_SUITES if suite in suites]
    args.peers = [name for name in args.peers if name != "none"]
    args.plan = [
        (suite, measure, job)
        for suite, (measure, jobs) in JOB_SUITES.items()
        for job in jobs
        if suite in args.suites and (not args.jobs or job.name in args.jobs)
    ]
    if args.jobs and not args.plan:
        parser.error("these suites have none of these jobs")
    for path in (args.binary, args.from_json):
        if path and not path.is_file():
            parser.error(f"there is no file {path}")
    return args


def build(with_library: bool) -> Path:
    command = ["cargo", "build", "--release", "--locked", "--target-dir", str(TARGET)]
    if with_library:
        subprocess.run([*command, "--example", "run_script"], cwd=BENCHES.parent, check=True)
    subprocess.run(command, cwd=BENCHES.parent, check=True)
    return TARGET / "release" / "mrflow"


@contextmanager
def step(title: str, results: Results) -> Iterator[None]:
    """Announce a measurement. If it fails, note that and go on."""
    print(title, file=sys.stderr)
    try:
        yield
    except BenchmarkError as error:
        results.failures.append(f"{title}: {error}")
        print(f"FAILED: {error}", file=sys.stderr)


def run(args: argparse.Namespace) -> Results:
    binary = (args.binary or build(with_library="library" in args.suites)).resolve()
    library = binary.parent / "examples" / "run_script"
    data = (args.data or TARGET / "bench" / f"data-{args.scale:g}").resolve()
    data.mkdir(parents=True, exist_ok=True)
    machine = f"{platform.system()}, {platform.machine()}, {os.cpu_count()} cores"
    results = Results(machine, {name: version(name) for name in args.peers}, args.runs)
    with tempfile.TemporaryDirectory(dir=data, prefix=".run-") as scratch:
        # These runs stay out of the user's job history.
        os.environ["MRFLOW_HOME"] = str(Path(scratch, "home"))
        bench = Bench(binary, library, data, args.scale, Path(scratch), args.peers, args.runs)
        for suite, measure, job in args.plan:
            with step(f"{suite}: {job.name}", results):
                timings = measure(bench, job)
                results.tables.setdefault(suite, {})[job.name] = timings
            if args.json:
                results.save(args.json)
        if "repl" in args.suites:
            with step("repl", results):
                results.tables["repl"] = terminal.time_entries(bench)
        if "sweep" in args.suites:
            with step("sweep", results):
                results.sweep = sweep.measure(bench)
    return results


def main() -> int:
    args = options()
    results = Results.load(args.from_json) if args.from_json else run(args)
    if args.json:
        results.save(args.json)
    print(show(results))
    if args.svg:
        if drawn := [suite for suite in SUITES if suite in results.tables]:
            picture = chart(results.tables[drawn[0]], f"{results.method} Each job has its own scale.")
            args.svg.write_text(picture, encoding="utf-8")
        else:
            print("no chart: it needs the results of a suite against the peers", file=sys.stderr)
    return int(bool(results.failures))


if __name__ == "__main__":
    sys.exit(main())
