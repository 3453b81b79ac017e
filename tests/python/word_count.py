"""Checks the command and the module of an installed wheel. It needs no other package."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import mrflow

SCRIPT = "['to be or not to be'] | split | count"


def main() -> None:
    program = Path(sysconfig.get_path("scripts"), "mrflow")
    commands: list[list[str]] = [[str(program)], [sys.executable, "-m", "mrflow"]]
    for command in commands:
        run = subprocess.run([*command, "-e", SCRIPT], capture_output=True, check=True, timeout=60)
        assert run.stdout == b"be\t2\nnot\t1\nor\t1\nto\t2\n", run

    result = mrflow.run(SCRIPT)
    assert result.rows == [("be", 2), ("not", 1), ("or", 1), ("to", 2)], result
    assert mrflow.run("words | reduce sum(count)", tables={"words": result}).rows == [(6,)]
    print(f"word count works with the command and the module of mrflow {mrflow.__version__}")


if __name__ == "__main__":
    main()
