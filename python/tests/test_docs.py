"""The manual's Python examples. A block that names a file writes it, a `python` block runs, and so
does each `$ ` line of a `shell-session` block, which exits with 0 unless it ends in `# exit N`."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", ROOT / "docs/python.md", ROOT / "docs/cluster.md"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_do_what_the_manual_says(page, folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    names = {"__name__": "__main__"}
    for info, text in re.findall(
        r"^```(.+?)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE
    ):
        if " " in info:
            Path(info.partition(" ")[2]).write_text(text)
        elif info == "python":
            exec(text, names)
        elif info == "shell-session":
            for example in f"\n{text}".split("\n$ ")[1:]:
                line, _, shown = example.partition("\n")
                line = f"{sys.executable} -m {line}"
                done = subprocess.run(line, shell=True, capture_output=True, text=True)
                assert done.returncode == int(line.partition("# exit ")[2] or 0), done
                parts = re.split(r"\n|\.\.\.", shown)
                assert all(part.strip() in done.stdout for part in parts), done.stdout
