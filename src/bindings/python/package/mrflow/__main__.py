"""`python -m mrflow` starts the program that came with this module, even if it is not on the PATH."""

import os
import signal
import subprocess
import sys
from importlib.metadata import files
from pathlib import Path


def find_program() -> Path:
    name = "mrflow.exe" if sys.platform == "win32" else "mrflow"
    recorded = [Path(str(file.locate())) for file in files("mrflow") or [] if file.name == name]
    # `pip install --target` moves the program after it has recorded its path.
    for path in [Path(__file__).parent.with_name("bin") / name, *recorded]:
        if path.is_file():
            return path.resolve()
    sys.exit("the program `mrflow` is missing; install the package again with pip")


def main() -> None:
    command = [str(find_program()), *sys.argv[1:]]
    if sys.platform == "win32":
        # Windows cannot replace a process. Ctrl-C reaches both, and only the program may act on it.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.run(command).returncode)
    os.execv(command[0], command)


if __name__ == "__main__":
    main()
