"""Every Python block and every `semgp` line of a ```sh block runs, in the order of its page."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
DATA = Path("src/semgp/problems/data")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def script_of(page):
    steps = []
    for language, block in re.findall(
        r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S
    ):
        if language == "python":
            steps.append(block)
        elif language == "sh":
            for line in re.findall(r"^semgp .*", block.replace("\\\n", " "), re.M):
                command = ["bash", "-o", "pipefail", "-c", line]
                steps.append(f"__import__('subprocess').run({command!r}, check=True)")
    return "\n".join(steps)


@pytest.mark.parametrize("page", list(filter(script_of, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    # A page may name the shipped tables bare, or by their path in a checkout.
    shutil.copytree(ROOT / DATA, tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / DATA, tmp_path / DATA)
    (tmp_path / "examples.py").write_text(script_of(page), "utf-8")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "MPLBACKEND": "Agg"}
    result = subprocess.run(
        [sys.executable, "examples.py"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
