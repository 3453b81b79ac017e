"""The ways to time a job: against the peers, and against mrflow itself with other settings."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from catalog import BENCHES, THREADS, Job
from measure import (
    BenchmarkError,
    Contender,
    Timing,
    Timings,
    race,
    run_once,
    same_bytes,
    same_values,
    tenfold_totals,
)


def prepare_inputs(names: Iterable[str], data: Path, scale: float) -> None:
    """Make the inputs that are missing, and read them all into the page cache."""
    for name in names:
        path = data / name
        if not path.exists():
            command = [sys.executable, str(BENCHES / "gen.py"), str(data), f"--scale={scale}"]
            subprocess.run([*command, "--only", Path(name).parts[0]], stdout=sys.stderr, check=True)
            os.sync()
        for file in path.iterdir() if path.is_dir() else [path]:
            with file.open("rb") as stream:
                while stream.read(1 << 20):
                    pass


@dataclass
class Bench:
    binary: Path
    # The program that runs a script through the library.
    library: Path
    data: Path
    scale: float
    scratch: Path
    peer_names: list[str]
    rounds: int

    def output(self, job: Job) -> Path:
        return self.scratch / job.output_name

    def parameters(self, job: Job, data: Path | None = None) -> list[str]:
        return [f"data={data or self.data}", f"out={self.output(job)}"]

    def options(self, job: Job, threads: int = THREADS, data: Path | None = None) -> list[str]:
        return [f"--threads={threads}", *(f"--param={given}" for given in self.parameters(job, data))]

    def mrflow(self, job: Job, name: str, options: list[str] | None = None) -> Contender:
        return Contender(
            name, [str(self.binary), "run", str(job.script), "-q", *(options or self.options(job))]
        )

    def peer(self, job: Job, name: str) -> Contender:
        command = [sys.executable, str(BENCHES / "peers.py"), name, job.name, str(self.data)]
        return Contender(
            name, [*command, str(self.output(job))], is_peer=True, check=partial(same_values, job)
        )

    def race(self, job: Job, *contenders: Contender) -> Timings:
        prepare_inputs(job.inputs, self.data, self.scale)
        return race(list(contenders), self.output(job), self.rounds)

    def against_peers(self, job: Job) -> Timings:
        peers = (self.peer(job, name) for name in self.peer_names if job.suits(name))
        return self.race(job, self.mrflow(job, "mrflow"), *peers)

    def in_little_memory(self, job: Job) -> Timings:
        limited = self.mrflow(job, "--memory 128M", [*self.options(job), "--memory=128M"])
        return self.race(job, self.mrflow(job, "default"), limited)

    def on_one_thread(self, job: Job) -> Timings:
        alone = self.mrflow(job, "1 thread", self.options(job, threads=1))
        return self.race(job, self.mrflow(job, "2 threads"), alone)

    def on_tenfold_input(self, job: Job) -> Timings:
        """The same script, but its first input's name is now that of a folder with ten copies of it."""
        prepare_inputs(job.inputs, self.data, self.scale)
        first, *others = job.inputs
        folder = self.scratch / job.name
        (folder / first).mkdir(parents=True)
        for copy in range(10):
            # Links would not do, because `load` reads a file once under all its names.
            shutil.copyfile(self.data / first, folder / first / f"{copy}-{first}")
        # Otherwise the copies would go to disk during the race.
        os.sync()
        for name in others:
            (folder / name).symlink_to(self.data / name)
        tenfold = self.mrflow(job, "10x input", self.options(job, data=folder))
        tenfold.check = same_bytes if job.name == "stations" else tenfold_totals
        try:
            return self.race(job, self.mrflow(job, "1x input"), tenfold)
        finally:
            shutil.rmtree(folder)

    def through_repl_and_library(self, job: Job) -> Timings:
        if not self.library.is_file():
            raise BenchmarkError(
                f"there is no {self.library}: run `cargo build --release --example run_script`"
            )
        return self.race(
            job,
            self.mrflow(job, "command"),
            Contender("REPL", [str(self.binary), "repl", *self.options(job)], stdin=f":load {job.script}\n"),
            Contender("library", [str(self.library), str(job.script), str(THREADS), *self.parameters(job)]),
        )

    def starting(self, job: Job) -> Timings:
        timing = Timing()
        for _ in range(20 * self.rounds):
            run, printed = run_once(self.mrflow(job, "mrflow", [f"--threads={THREADS}"]))
            if printed != b"be\t2\nnot\t1\nor\t1\nto\t2\n":
                raise BenchmarkError("mrflow printed the wrong counts")
            # So small a process shows only the memory that it inherits from this one.
            run.peak_bytes = 0
            timing.runs.append(run)
        return {"mrflow": timing}
