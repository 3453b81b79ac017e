import shutil
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("MRFLOW_HOME", str(tmp_path / "state"))


@pytest.fixture
def project() -> Path:
    """The project's folder. The working folder gets a copy of its examples."""
    shutil.copytree(PROJECT / "examples", "examples")
    return PROJECT
