import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-m", "simwatch"]
# A shell starts a background job with Ctrl-C ignored, and the tests of Ctrl-C would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working directory with a copy of the shipped scenarios."""
    shutil.copytree(ROOT / "scenarios", tmp_path / "work" / "scenarios")
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


@pytest.fixture
def command(folder):
    """Runs the package's command there."""
    return lambda *words: subprocess.run([*COMMAND, *words], capture_output=True, text=True)


@pytest.fixture
def native(folder):
    """Runs the command that cargo builds there, under the same name."""
    path = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug" / "simwatch"
    if not path.exists():
        (pytest.fail if "CI" in os.environ else pytest.skip)(f"{path} has not been built")
    return lambda *words: subprocess.run(
        ["simwatch", *words], executable=path, capture_output=True, text=True
    )


@pytest.fixture
def shared():
    """The outside data beside the checkout."""
    path = ROOT.parent / "shared"
    if not path.exists():
        (pytest.fail if "SIMWATCH_REQUIRE_SHARED" in os.environ else pytest.skip)("no ../shared")
    return path
