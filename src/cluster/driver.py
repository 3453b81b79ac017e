"""The Spark application of `mrflow run --cluster`.

It knows nothing of scripts or rows. It takes requests from the mrflow process that started it, runs
`mrflow task` for each partition, and moves blocks of bytes. frames.rs describes what is sent.
"""

from __future__ import annotations

import json
import os
import queue
import re
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from pyspark import SparkContext, SparkFiles, StorageLevel

HEADER, HEADER_BYTES = "<qQ", 16
END, FAILED, PROGRESS, FRAMES = -1, -2, -3, -4
PROGRAM = "mrflow-task"
MEBIBYTE = 1 << 20

Frame = tuple[int, bytes]


def read_frames(stream: IO[bytes]) -> Iterator[Frame]:
    while len(header := stream.read(HEADER_BYTES)) == HEADER_BYTES:
        tag, length = struct.unpack(HEADER, header)
        if len(content := stream.read(length)) == length:
            yield tag, content


def write_frame(stream: IO[bytes], tag: int, content: bytes) -> None:
    if tag != FRAMES:
        stream.write(struct.pack(HEADER, tag, len(content)))
    stream.write(content)


def run_task(common: bytes, inputs: Iterable[tuple[int, Frame]]) -> Iterator[Frame]:
    """On a worker: feeds one process, and gives what it writes."""
    program = Path(SparkFiles.get(PROGRAM)).absolute()
    scratch = os.environ.get("SPARK_LOCAL_DIRS", tempfile.gettempdir()).split(",")[0]
    environment = {**os.environ, "TMPDIR": str(Path(scratch).absolute())}
    with tempfile.TemporaryFile() as complaints:
        try:
            process = subprocess.Popen(
                [program, "task"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=complaints,
                env=environment,
            )
        except OSError as error:
            raise RuntimeError(f"mrflow: a worker cannot start the program: {error.strerror}") from None
        # Its input stays open, so that it ends if this process is killed.
        with suppress(BrokenPipeError), process:
            assert process.stdin and process.stdout
            process.stdin.write(common)
            for _, frame in inputs:
                write_frame(process.stdin, *frame)
            write_frame(process.stdin, END, b"")
            process.stdin.flush()
            for frame in read_frames(process.stdout):
                if frame[0] == END:
                    return
                yield frame
        complaints.seek(0)
        said = " ".join(complaints.read(1000).decode(errors="replace").split())
        raise RuntimeError(f"mrflow: a task ended with status {process.wait()}. {said}")


def route(
    routes: dict[tuple[int, int], list[tuple[int, int]]], partition: int, frames: Iterable[Frame]
) -> Iterator[tuple[int, Frame]]:
    """On a worker: addresses each block to the tasks that want it, under the slot that each expects."""
    for index, content in frames:
        for task, slot in routes.get((partition, index), ()):
            yield task, (slot, content)


class Driver:
    """Each method is a request. A dataset has a partition of frames for each task that made it."""

    def __init__(self, context: SparkContext) -> None:
        self.context = context
        self.datasets: dict[int, Any] = {}

    def cores(self, _: list[bytes]) -> list[Frame]:
        return [(0, str(self.context.defaultParallelism).encode())]

    def run(self, parts: list[bytes], dataset: int, name: str, wanted: list[list[int]]) -> list[Frame]:
        common, *orders = parts
        addressed = [(task, (FRAMES, order)) for task, order in enumerate(orders)]
        routes: Any = defaultdict(lambda: defaultdict(list))
        for source, partition, index, task, slot in wanted:
            routes[source][partition, index].append((task, slot))
        if routes:
            slices = min(len(orders), 1 + sum(map(len, orders)) // MEBIBYTE)
            sources = [self.context.parallelize(addressed, slices)] + [
                self.datasets[source].mapPartitionsWithIndex(partial(route, dict(table)))
                for source, table in routes.items()
            ]
            inputs = self.context.union(sources).partitionBy(len(orders), int)
        else:
            inputs = self.context.parallelize(addressed, len(orders))
        outputs = inputs.mapPartitions(partial(run_task, common)).persist(StorageLevel.DISK_ONLY)
        self.datasets[dataset] = outputs
        self.context.setJobDescription(name)
        return list(outputs.filter(lambda frame: frame[0] < 0).collect())

    def put(self, parts: list[bytes], dataset: int) -> list[Frame]:
        # Unlike a parallelized list, a broadcast may wait on the driver's disk.
        blocks = self.context.broadcast(parts)
        self.datasets[dataset] = self.context.parallelize([0], 1).flatMap(lambda _: enumerate(blocks.value))
        return []

    def fetch(self, _: list[bytes], dataset: int, wanted: list[list[int]]) -> list[Frame]:
        routes = {(partition, index): [(0, slot)] for slot, (partition, index) in enumerate(wanted)}
        chosen = self.datasets[dataset].mapPartitionsWithIndex(partial(route, routes))
        self.context.setJobDescription("fetch")
        partitions = sorted({partition for partition, _ in wanted})
        return [frame for _, frame in self.context.runJob(chosen, list, partitions)]

    def forget(self, _: list[bytes], datasets: list[int]) -> list[Frame]:
        for dataset in datasets:
            self.datasets.pop(dataset).unpersist()
        return []


def progress(context: SparkContext) -> list[int]:
    """The tasks that are running, and those of the latest stage that are done."""
    tracker = context.statusTracker()
    stages = [stage for stage in map(tracker.getStageInfo, sorted(tracker.getActiveStageIds())) if stage]
    done = stages[-1].numCompletedTasks if stages and stages[-1].name.startswith("collect") else 0
    return [sum(stage.numActiveTasks for stage in stages) if stages else 1, done]


def cause(error: Exception) -> str:
    """The line of a Java or Python trace that says what happened."""
    trace = str(error)
    for pattern in [
        r"RuntimeError: mrflow: (.*)",
        r"(?m)^[\w.]+Error: .*",
        r"(?:Exception|Error): (.*)",
        r".*",
    ]:
        if found := re.search(pattern, trace):
            return found.group(found.lastindex or 0).strip()
    return trace


def serve(channel: IO[bytes], requests: IO[bytes], context: SparkContext) -> None:
    waiting: queue.Queue[tuple[Callable[..., list[Frame]], list[bytes], dict[str, Any]]] = queue.Queue()
    driver, writing, busy = Driver(context), threading.Lock(), threading.Event()

    def send(frames: list[Frame]) -> None:
        with writing, suppress(OSError):
            for frame in frames:
                write_frame(channel, *frame)
            channel.flush()

    def work() -> None:
        while True:
            method, parts, arguments = waiting.get()
            busy.set()
            try:
                reply = [*method(parts, **arguments), (END, b"")]
            except Exception as error:
                print(error, file=sys.stderr, flush=True)
                reply = [(FAILED, cause(error).encode(errors="replace"))]
            busy.clear()
            send(reply)

    def watch() -> None:
        with suppress(Exception):
            while not threading.Event().wait(0.5):
                if busy.is_set():
                    send([(PROGRESS, json.dumps(progress(context)).encode())])

    for duty in (work, watch):
        threading.Thread(target=duty, daemon=True).start()
    # This thread only listens, so it sees at once when mrflow has gone, even in the middle of a job.
    parts: list[bytes] = []
    for tag, content in read_frames(requests):
        if tag == END:
            ((method, arguments),) = json.loads(content).items()
            waiting.put((getattr(driver, method), parts, arguments))
            parts = []
        else:
            parts.append(content)


def main() -> None:
    folder = Path(__file__).absolute().parent
    port, secret = (folder / "channel").read_text().split()
    connection = socket.create_connection(("127.0.0.1", int(port)))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    connection.sendall(secret.encode())
    with SparkContext() as context, suppress(ConnectionError):
        context.addFile((folder / PROGRAM).as_posix())
        serve(connection.makefile("wb"), connection.makefile("rb"), context)
    # mrflow removes it too, unless it was killed.
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
