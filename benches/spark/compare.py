"""Word count on a Spark cluster, by mrflow and by DataFrames; and the memory of mrflow's tasks.

Each side runs one application: a job on one line, which ends the start-up, and then the real job several
times. A job's time is that between two `_SUCCESS` files. `benches/spark/run` starts the cluster.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

HERE = Path(__file__).absolute().parent

# Stands in for mrflow on the workers, and notes the peak resident KiB of each task and of its Python worker.
MEASURED = """#!{python} -S
import os
child = os.posix_spawn({mrflow!r}, ["mrflow", "task"], os.environ)
_, status, usage = os.wait4(child, 0)
worker = open(f"/proc/{{os.getppid()}}/status").read().split("VmHWM:")[1].split()[0]
with open({notes!r}, "a") as notes:
    print(usage.ru_maxrss, worker, file=notes)
raise SystemExit(os.waitstatus_to_exitcode(status))
"""


def repeated(words: Path, target: Path, size: int) -> Path:
    """A file of the text over and over, up to the first end of a line after `size` bytes."""
    text = words.read_bytes()
    with target.open("wb") as output:
        for _ in range(size // len(text)):
            output.write(text)
        output.write(text[: text.index(b"\n", size % len(text)) + 1])
    return target


def timed(command: list[str], outputs: list[Path]) -> list[float]:
    started = time.time()
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    if finished.returncode:
        sys.exit(f"{command[0]} failed:\n{finished.stderr[-3000:]}")
    ends = [started] + [(output / "_SUCCESS").stat().st_mtime for output in outputs]
    return [later - earlier for earlier, later in pairwise(ends)]


def content(output: Path) -> bytes:
    return b"".join(part.read_bytes() for part in sorted(output.glob("part-*")))


def compare(mrflow: list[str], master: str, big: Path, runs: int) -> None:
    tiny = big.with_name("tiny.txt")
    tiny.write_text("one line\n")
    inputs = [tiny] + [big] * runs
    ours, theirs = ([big.with_name(f"{side}-{n}") for n in range(runs + 1)] for side in ("mrflow", "spark"))
    script = "\n".join(
        f"load '{a}' | split ' ' | count | store '{b}'" for a, b in zip(inputs, ours, strict=True)
    )
    paths = [str(path) for pair in zip(inputs, theirs, strict=True) for path in pair]
    submit = [f"{os.environ['SPARK_HOME']}/bin/spark-submit", "--master", master]
    # The default of 200 shuffle partitions would only slow two cores down.
    submit += ["--conf", "spark.sql.shuffle.partitions=2", str(HERE / "dataframe.py")]
    print(f"| word count of {big.stat().st_size / 1e6:.0f} MB | start-up | each run |\n| --- | --- | --- |")
    for name, command, outputs in [
        ("mrflow", [*mrflow, script], ours),
        ("DataFrames", submit + paths, theirs),
    ]:
        start_up, *jobs = timed(command, outputs)
        print(f"| {name} | {start_up:.1f} s | {', '.join(f'{job:.1f} s' for job in jobs)} |", flush=True)
    if len({content(output) for output in ours[1:] + theirs[1:]}) != 1:
        sys.exit("the outputs differ")


def memory(mrflow: list[str], binary: Path, inputs: list[Path]) -> None:
    notes, program = inputs[0].with_name("peaks"), inputs[0].with_name("measured")
    program.write_text(MEASURED.format(python=sys.executable, mrflow=str(binary), notes=str(notes)))
    # The first is all combiner, and the second shuffles every line.
    jobs = {"word count": "split ' ' | count | count", "sort": "sort by line | reduce last(line)"}
    print("\n| job | input | tasks | largest task | largest Python worker |\n| --- | --- | --- | --- | --- |")
    for name, stages in jobs.items():
        for source in inputs:
            notes.write_text("")
            timed([*mrflow, f"load '{source}' | {stages}", "--task-program", str(program)], [])
            peaks = [int(word) // 1024 for word in notes.read_text().split()]
            tasks, workers = peaks[::2], peaks[1::2]
            size = source.stat().st_size / 1e6
            print(f"| {name} | {size:.0f} MB | {len(tasks)} | {max(tasks)} MiB | {max(workers)} MiB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", type=Path, help="words.txt, as benches/gen.py makes it")
    parser.add_argument("--mrflow", type=Path, default=HERE.parent.parent / "target/release/mrflow")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=["time", "memory"])
    options = parser.parse_args()
    binary, master = options.mrflow.absolute(), os.environ["MRFLOW_TEST_SPARK"]
    mrflow = [str(binary), "run", "--cluster", master, "-e"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["MRFLOW_HOME"] = str(folder / "home")
        if options.only != "memory":
            compare(mrflow, master, repeated(options.words, folder / "gigabyte.txt", 10**9), options.runs)
        if options.only != "time":
            tenfold = repeated(options.words, folder / "tenfold.txt", 10 * options.words.stat().st_size)
            usual = repeated(options.words, folder / "usual.txt", options.words.stat().st_size)
            memory(mrflow, binary, [usual, tenfold])


if __name__ == "__main__":
    main()
