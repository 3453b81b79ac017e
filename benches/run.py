"""Times mrflow against DuckDB, Polars and ClickHouse, and against itself. Prints Markdown.

suites:
  jobs     eight typical jobs, against the peers
  shapes   other spellings, keys and files, against the peers
  memory   the two largest shuffles, with and without --memory 128M
  scaling  one thread against two, and the input against ten copies of it
  startup  a script that does next to nothing

mrflow's time is that of its whole process; a peer's is that of its query alone. Inputs are in the page
cache, and the old output is deleted before the clock starts. Every run's output is checked against
mrflow's first. Memory is the largest resident size in any run: a peer's includes Python, and on Linux
none reads lower than this script's own, which a child inherits. It runs on Linux and macOS.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

import peers
import report
from measure import (
    BenchmarkError,
    Contender,
    Timing,
    race,
    run_once,
    same_but_rounded_means,
    same_bytes,
    tenfold_totals,
)

BENCHES = Path(__file__).resolve().parent
TARGET = BENCHES.parent / "target"

# Each job's inputs, the largest first.
JOBS = {
    "wordcount": ["words.txt"],
    "bigrams": ["words.txt"],
    "sales": ["sales.txt"],
    "stations": ["measurements.txt"],
    "secondary_sort": ["pairs.txt"],
    "join": ["orders.csv", "customers.csv"],
    "logs": ["access.log"],
    "jsonl": ["events.jsonl"],
}
SHAPES = {
    "emit_reduce": ["words.txt"],
    "lower": ["prose.txt"],
    "regex": ["prose.txt"],
    "two_fields": ["orders.csv"],
    "long_keys": ["urls.txt"],
    "chinese": ["chinese.txt"],
    "small_files": ["small"],
    "gzip": ["words.txt.gz"],
}
INPUTS: dict[str, list[str]] = JOBS | SHAPES | {"startup": []}


@dataclass
class Bench:
    binary: Path
    data: Path
    scratch: Path
    peer_names: list[str]
    rounds: int

    @property
    def output(self) -> Path:
        return self.scratch / "out.txt"

    def mrflow(
        self, job: str, name: str, *flags: str, threads: int = peers.THREADS, data: Path | None = None
    ) -> Contender:
        command = [str(self.binary), "run", str(BENCHES / "jobs" / f"{job}.mr")]
        if INPUTS[job]:
            command += ["-p", f"data={data or self.data}", "-p", f"out={self.output}"]
        return Contender(name, [*command, "--threads", str(threads), "--quiet", *flags])

    def peer(self, job: str, name: str) -> Contender:
        """The peer at its best: where it has several formulations, each is tried twice."""
        command = [sys.executable, str(BENCHES / "peers.py"), name, job, str(self.data), str(self.output)]
        check = same_but_rounded_means if job == "stations" else same_bytes
        candidates = [
            Contender(name, [*command, "--variant", variant], times_itself=True, check=check, variant=variant)
            for variant in peers.candidates(name, job)
        ]
        if len(candidates) == 1:
            return candidates[0]
        return min(candidates, key=lambda candidate: min(race([candidate], self.output, 2)[name].runs))

    def race(self, *contenders: Contender) -> dict[str, Timing]:
        return race(list(contenders), self.output, self.rounds)

    def against_peers(self, job: str) -> dict[str, Timing]:
        return self.race(self.mrflow(job, "mrflow"), *(self.peer(job, name) for name in self.peer_names))

    def in_little_memory(self, job: str) -> dict[str, Timing]:
        return self.race(self.mrflow(job, "default"), self.mrflow(job, "--memory 128M", "--memory", "128M"))

    def on_one_thread(self, job: str) -> dict[str, Timing]:
        return self.race(self.mrflow(job, "2 threads"), self.mrflow(job, "1 thread", threads=1))

    def on_tenfold_input(self, job: str) -> dict[str, Timing]:
        """The same script, but its largest input's name is now that of a folder with ten copies of it."""
        largest, *others = INPUTS[job]
        folder = self.scratch / job
        (folder / largest).mkdir(parents=True)
        for copy in range(10):
            # Links would not do, because `load` reads a file once under all its names.
            shutil.copyfile(self.data / largest, folder / largest / f"{copy}-{largest}")
        # Otherwise the copies would go to disk during the race.
        os.sync()
        for name in others:
            (folder / name).symlink_to(self.data / name)
        tenfold = self.mrflow(job, "10x input", data=folder)
        tenfold.check = same_bytes if job == "stations" else tenfold_totals
        try:
            return self.race(self.mrflow(job, "1x input"), tenfold)
        finally:
            shutil.rmtree(folder)

    def starting(self, job: str) -> dict[str, Timing]:
        runs = [run_once(self.mrflow(job, "mrflow")) for _ in range(20 * self.rounds)]
        if any(printed != b"be\t2\nnot\t1\nor\t1\nto\t2\n" for _, _, printed in runs):
            raise BenchmarkError("mrflow printed the wrong counts")
        return {"mrflow": Timing([seconds for seconds, _, _ in runs])}


@dataclass
class Table:
    suite: str
    name: str
    jobs: Iterable[str]
    measure: Callable[[Bench, str], dict[str, Timing]]
    ratio_title: str


TABLES = [
    Table("jobs", "jobs", JOBS, Bench.against_peers, "fastest peer / mrflow"),
    Table("shapes", "shapes", SHAPES, Bench.against_peers, "fastest peer / mrflow"),
    Table("memory", "memory", ["bigrams", "secondary_sort"], Bench.in_little_memory, "limited / default"),
    Table("scaling", "threads", JOBS, Bench.on_one_thread, "1 thread / 2"),
    # A sort has no totals to check, and its output would grow to gigabytes.
    Table(
        "scaling",
        "input",
        [job for job in JOBS if job != "secondary_sort"],
        Bench.on_tenfold_input,
        "10x / 1x",
    ),
    Table("startup", "startup", ["startup"], Bench.starting, ""),
]


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    suites = [*dict.fromkeys(table.suite for table in TABLES), "all"]
    add = parser.add_argument
    add("--suites", nargs="+", choices=suites, metavar="SUITE", help="or all (default: jobs)")
    add("--jobs", nargs="+", choices=INPUTS, metavar="JOB", help=f"only these of: {', '.join(INPUTS)}")
    add("--peers", nargs="+", choices=[*peers.PEERS, "none"], default=list(peers.PEERS))
    add("--runs", type=int, default=5, help="how many runs a median is taken of (default: 5)")
    add("--binary", type=Path, help="an mrflow to time, instead of building one")
    add("--data", type=Path, help="the folder of inputs; those that are missing are made")
    add("--scale", type=float, default=1.0, help="the size of inputs to make; 1 is about 240 MB a job")
    add("--json", type=Path, help="write every run's time here")
    add("--svg", type=Path, help="draw the first table against the peers here")
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    args.suites = args.suites or (["jobs", "shapes", "startup"] if args.jobs else ["jobs"])
    args.peers = [name for name in args.peers if name != "none"]
    args.plan = [
        (table, jobs)
        for table in TABLES
        if {table.suite, "all"} & set(args.suites)
        if (jobs := [job for job in table.jobs if job in (args.jobs or INPUTS)])
    ]
    if not args.plan:
        parser.error("these suites have none of these jobs")
    if args.binary and not args.binary.is_file():
        parser.error(f"there is no file {args.binary}")
    return args


def build() -> Path:
    command = ["cargo", "build", "--release", "--locked", "--target-dir", str(TARGET)]
    subprocess.run(command, cwd=BENCHES.parent, check=True)
    return TARGET / "release" / "mrflow"


def prepare_inputs(job: str, data: Path, scale: float) -> None:
    """Make the job's inputs if need be, and read them into the page cache."""
    if missing := [name for name in INPUTS[job] if not (data / name).exists()]:
        command = [sys.executable, str(BENCHES / "gen.py"), str(data), f"--scale={scale}", "--only", *missing]
        subprocess.run(command, stdout=sys.stderr, check=True)
        os.sync()
    for path in (data / name for name in INPUTS[job]):
        for file in path.iterdir() if path.is_dir() else [path]:
            with file.open("rb") as stream:
                while stream.read(1 << 20):
                    pass


def save(args: argparse.Namespace, results: dict[str, report.Results], method: str) -> None:
    if args.json:
        document = {
            "machine": {
                "system": platform.system(),
                "processor": platform.machine(),
                "cores": os.cpu_count(),
            },
            "peers": {name: version(name) for name in args.peers},
            "method": method,
            "tables": results,
        }
        text = json.dumps(
            document, indent=1, default=lambda timing: {"seconds": timing.seconds} | asdict(timing)
        )
        args.json.write_text(text + "\n", encoding="utf-8")
    if args.svg:
        if drawn := results.get("jobs") or results.get("shapes"):
            args.svg.write_text(
                report.chart(drawn, f"{method} Each job has its own scale."), encoding="utf-8"
            )
        else:
            print("no chart: it needs results of the suite jobs or shapes", file=sys.stderr)


def main() -> int:
    args = options()
    binary = (args.binary or build()).resolve()
    data = (args.data or TARGET / "bench" / f"data-{args.scale:g}").resolve()
    data.mkdir(parents=True, exist_ok=True)
    method = f"Medians of {args.runs}, on {peers.THREADS} threads."
    print(f"{method} Cells give time and peak memory.", flush=True)
    results: dict[str, report.Results] = {}
    failed = False
    with tempfile.TemporaryDirectory(dir=data, prefix=".run-") as scratch:
        # These runs stay out of the user's job history.
        os.environ["MRFLOW_HOME"] = str(Path(scratch, "home"))
        bench = Bench(binary, data, Path(scratch), args.peers, args.runs)
        for table, jobs in args.plan:
            for job in jobs:
                prepare_inputs(job, data, args.scale)
                print(f"{table.name}: {job}", file=sys.stderr)
                try:
                    timings = table.measure(bench, job)
                    results.setdefault(table.name, {})[job] = timings
                except BenchmarkError as error:
                    print(f"\nFAILED {table.name}: {job}: {error}", flush=True)
                    failed = True
            if table.name in results:
                print(
                    f"\n### {table.name}\n\n{report.table(results[table.name], table.ratio_title)}",
                    flush=True,
                )
    save(args, results, method)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
