"""Builds one wheel with both the Python module and the `mrflow` program. pip calls these functions (PEP 517).

The command is the native program, and not a Python script. So it starts at once, handles signals by itself,
and can start copies of itself, as `mrflow grade` and `--cluster` do.

With `--config-settings portable=true`, a wheel for Linux works with glibc 2.17 and later. Options for maturin
and Cargo go in `--config-settings build-args="…"`.
"""

import os
import sys
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path

import maturin
from maturin import (  # noqa: F401
    build_sdist,
    get_requires_for_build_sdist,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

Settings = Mapping[str, str] | None

# maturin would warn that pip does not use it.
os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def uses_zig(settings: Settings) -> bool:
    """zig links against an old glibc. Wheels for other systems are portable as they are."""
    return sys.platform == "linux" and (settings or {}).get("portable") == "true"


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    zig = ["ziglang==0.17.1"] if uses_zig(config_settings) else []
    return [*maturin.get_requires_for_build_wheel(config_settings), *zig]


get_requires_for_build_editable = get_requires_for_build_wheel


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    return build_both(maturin.build_wheel, wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    return build_both(maturin.build_editable, wheel_directory, config_settings, metadata_directory)


def build_both(
    build_module: Callable[..., str], folder: str, settings: Settings, metadata: str | None
) -> str:
    arguments = maturin.get_maturin_pep517_args(settings)
    if uses_zig(settings):
        arguments = ["--zig", "--compatibility", "manylinux2014", *arguments]
        os.environ["CARGO_ZIGBUILD_PYTHON_PATH"] = sys.executable
    for_program = {"build-args": ["--bindings", "bin", "--features", "cli", *arguments]}
    for_module = {"build-args": ["--features", "python", *arguments]}
    with tempfile.TemporaryDirectory() as parts:
        program = maturin.build_wheel(parts, for_program)
        module = build_module(parts, for_module, metadata)
        join(Path(parts, module), Path(parts, program), Path(folder, module))
    return module


def join(module_wheel: Path, program_wheel: Path, output: Path) -> None:
    """Writes the module's wheel with the program added. RECORD has a line with the hash of each file."""
    with (
        zipfile.ZipFile(module_wheel) as module,
        zipfile.ZipFile(program_wheel) as program,
        zipfile.ZipFile(output, "w") as joined,
    ):
        [executable] = [entry for entry in program.infolist() if ".data/scripts/" in entry.filename]
        [record] = [name for name in module.namelist() if name.endswith(".dist-info/RECORD")]
        lines = program.read(record).splitlines(keepends=True)
        [line] = [line for line in lines if line.startswith(f"{executable.filename},".encode())]
        joined.writestr(executable, program.read(executable))
        for entry in module.infolist():
            content = module.read(entry)
            joined.writestr(entry, line + content if entry.filename == record else content)
