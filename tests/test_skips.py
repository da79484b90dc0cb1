import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
IN_A_TEST = "import pytest\ndef test(): pytest.skip('gcc is not installed')"
IN_A_FIXTURE = """
import pytest
@pytest.fixture
def compiler(): pytest.skip('gcc is not installed')
def test(compiler): ...
"""
IN_A_MODULE = "import pytest\npytest.importorskip('_absent', reason='gcc is not installed')"
NOT_APPLICABLE = "import unittest\ndef test(): raise unittest.SkipTest('does not apply')"


def run_pytest(folder, source, *options):
    (folder / "tests").mkdir()
    shutil.copy(TESTS.parent / "pyproject.toml", folder)
    shutil.copy(TESTS / "conftest.py", folder / "tests")
    (folder / "tests" / "test_sample.py").write_text(source)
    command = [sys.executable, "-m", "pytest", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_a_normal_run_shows_why_it_skips(tmp_path):
    result = run_pytest(tmp_path, IN_A_TEST)
    assert result.returncode == 0 and "gcc is not installed" in result.stdout


@pytest.mark.parametrize(
    "source", [IN_A_TEST, IN_A_FIXTURE, IN_A_MODULE], ids=["test", "fixture", "module"]
)
def test_no_skips_fails_for_what_is_missing(source, tmp_path):
    result = run_pytest(tmp_path, source, "--no-skips")
    assert result.returncode != 0 and "gcc is not installed (not allowed" in result.stdout


def test_no_skips_allows_a_check_that_does_not_apply(tmp_path):
    result = run_pytest(tmp_path, NOT_APPLICABLE, "--no-skips")
    assert result.returncode == 0 and "1 skipped" in result.stdout
