"""The module as a guest in a process, and the command that is installed with it."""

import multiprocessing
import os
import signal
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import mrflow
import pytest

PROGRAM = str(Path(sysconfig.get_path("scripts"), "mrflow"))
ENDLESS = 'range(0, 1000000000000000) | where n % 100000000 == 0 | store "out"'


@contextmanager
def started(*command: str) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def hidden_files() -> list[Path]:
    return list(Path().glob(".*"))


def test_ctrl_c_keeps_the_old_output_and_the_session() -> None:
    mrflow.run('["old"] | store "out"')
    code = f"""if True:
        import mrflow, os
        session = mrflow.Session()
        session.run("let answer = 42")
        try:
            session.run({ENDLESS!r})
        except KeyboardInterrupt:
            print(os.listdir(), session.run("[answer]").rows)
    """
    with started(sys.executable, "-c", code) as process:
        wait_until(hidden_files)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == "['out'] [(42,)]\n"
    assert mrflow.run('load "out"').rows == [("old",)]


def test_ctrl_c_ends_a_run_that_waits_for_its_input() -> None:
    with started(
        sys.executable, "-c", 'import mrflow; mrflow.run(\'load "-" as text | store "out"\')'
    ) as process:
        assert process.stdin
        print("a line\n" * 20000, file=process.stdin, flush=True)
        wait_until(hidden_files)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert list(Path().iterdir()) == []


def test_python_goes_on_during_a_run() -> None:
    """The run cannot end until this thread has written its input."""
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        future = pool.submit(mrflow.run, 'load "pipe"')
        with Path("pipe").open("w") as pipe:
            pipe.write("hello\n")
        assert future.result(60).rows == [("hello",)]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_the_process_is_left_as_it_was() -> None:
    code = """if True:
        import sys
        # The C library keeps signals 32 and 33 for its threads.
        def state():
            status = dict(line.split(":", 1) for line in open("/proc/self/status"))
            signals = [int(status[name], 16) & ~(3 << 31) for name in ("SigCgt", "SigIgn", "SigBlk")]
            return signals, status.get("THP_enabled")
        before = state()
        import mrflow
        mrflow.run('range(0, 200000) | sort by -n | stream ["cat"] | store "out"', memory="16M")
        assert state() == before
        assert not {"IPython", "numpy", "pandas", "polars", "pyarrow", "typing_extensions"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], check=True, timeout=100)


SESSION = mrflow.Session(threads=2)


def total(end: int) -> int:
    script = "param end = 0; range(0, end) | count by n % 7 | reduce sum(count)"
    [(alone,)], [(shared,)] = mrflow.run(script, {"end": end}, threads=2), SESSION.run(script, {"end": end})
    assert alone == shared
    return int(alone)


def test_many_threads_and_forked_processes() -> None:
    ends = [20000 + number for number in range(8)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(total, ends)) == ends
    # With the same settings as the last call, only the fork tells the session to start new threads.
    total(ends[0])
    with multiprocessing.get_context("fork").Pool(2) as processes:
        assert processes.map_async(total, ends[:1] * 4).get(60) == ends[:1] * 4
        with pytest.raises(mrflow.Error, match="cuont"):
            processes.apply_async(mrflow.run, ["[1] | cuont"]).get(60)


@pytest.mark.parametrize("command", [[PROGRAM], [sys.executable, "-m", "mrflow"]])
def test_the_command_is_the_real_program(command: list[str]) -> None:
    assert not Path(PROGRAM).read_bytes().startswith(b"#!")
    with started(*command, "-e", ENDLESS) as process:
        wait_until(hidden_files)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert list(Path().iterdir()) == []

    # `test` runs each script in a copy of the program.
    Path("job.mr").write_text("[1, 2]")
    Path("answer.txt").write_text("1\n2\n")
    Path("case").mkdir()
    subprocess.run([*command, "test", "job.mr", "--sandbox", "case", "--expected", "answer.txt"], check=True)
    repl = subprocess.run([*command, "repl"], input="6 * 7\n", capture_output=True, text=True, timeout=60)
    assert "42" in repl.stdout
