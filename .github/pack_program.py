"""Packs the `mrflow` program of a wheel for users who have no Python, and tries the archive with word count.

Usage: pack_program.py WHEEL ARCHIVE_WITHOUT_EXTENSION
"""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

PROJECT = Path(__file__).parent.parent
# A zip file would lose the mark that lets a program run on Unix.
PROGRAM, FORMAT = ("mrflow.exe", "zip") if sys.platform == "win32" else ("mrflow", "gztar")


def pack(wheel: Path, archive: Path) -> str:
    with tempfile.TemporaryDirectory() as parent, zipfile.ZipFile(wheel) as packed:
        folder = Path(parent, archive.name)
        folder.mkdir()
        [name] = [name for name in packed.namelist() if name.endswith(f".data/scripts/{PROGRAM}")]
        (folder / PROGRAM).write_bytes(packed.read(name))
        (folder / PROGRAM).chmod(0o755)
        for document in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"]:
            shutil.copy(PROJECT / document, folder)
        return shutil.make_archive(str(archive.absolute()), FORMAT, parent, archive.name)


def count_words(archive: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        shutil.unpack_archive(archive, folder)
        [program] = Path(folder).glob(f"*/{PROGRAM}")
        Path(folder, "in.txt").write_text("to be or not to be\n")
        script = "load 'in.txt' | split | count | store 'out'"
        subprocess.run([program, "-e", script], cwd=folder, check=True, timeout=60)
        return Path(folder, "out", "part-r-00000").read_bytes()


if __name__ == "__main__":
    counts = count_words(pack(Path(sys.argv[1]), Path(sys.argv[2])))
    if counts != b"be\t2\nnot\t1\nor\t1\nto\t2\n":
        sys.exit(f"word count gave {counts!r}")
