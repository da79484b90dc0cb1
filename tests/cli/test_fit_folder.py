"""The folder of a fit is written whole or not at all."""

import errno
import subprocess
import sys
from pathlib import Path

import pytest

from semgp.cli import main
from semgp.cli.fit_folder import claim_folder

FIT = ["fit", "data.csv", "--target", "y", "--out", "run", "--holdout", "0"]
RESULTS = ["front.csv", "model.json", "report.html"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_data(2)


def write_data(slope):
    Path("data.csv").write_text("x,y\n" + "".join(f"{x},{slope * x}\n" for x in (3, 1, 7, 4, 9, 6)))


def results():
    return {path.name: path.read_text() for path in Path("run").iterdir() if path.is_file()}


def test_a_second_fit_to_one_folder_is_refused():
    with claim_folder(Path("run"), overwrite=False):
        other = subprocess.run(
            [sys.executable, "-c", f"import semgp.cli as c; exit(c.main({FIT}))"],
            capture_output=True,
            text=True,
        )
    assert other.returncode == 1 and "another run of semgp is writing" in other.stderr


def test_a_closed_pipe_loses_nothing():
    command = [sys.executable, "-c", f"import semgp.cli as c; exit(c.main({FIT}))"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert process.returncode == 0 and sorted(results()) == RESULTS


def test_a_full_disk_leaves_the_old_results_and_keeps_the_search(monkeypatch, capsys):
    def fail(*arguments, **more):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert main(FIT) == 0
    old = results()
    write_data(5)
    with monkeypatch.context() as patch:
        patch.setattr("semgp.report.write_report", fail)
        assert main([*FIT, "--overwrite"]) == 1
    assert results() == old and "No space left" in capsys.readouterr().err
    assert main(FIT) == 0 and "Resumed from" in capsys.readouterr().err
    assert sorted(each.name for each in Path("run").iterdir()) == RESULTS
    assert "5 * x" in results()["model.json"]


@pytest.mark.parametrize("moves", [0, 1, 2])
def test_a_kill_while_moving_results_never_mixes_two_fits(moves, monkeypatch):
    def save(text):
        with claim_folder(Path("run"), overwrite=True) as folder, folder.saving() as draft:
            for name in RESULTS:
                (draft / name).write_text(text)

    def replace(path, target, done=iter(range(moves)), real=Path.replace):  # noqa: B008
        return sys.exit() if next(done, None) is None else real(path, target)

    save("old")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "replace", replace)
        save("new")
    assert len(set(results().values())) == 1 and "model.json" in results()
    with claim_folder(Path("run"), overwrite=True):
        pass
    assert results() == dict.fromkeys(RESULTS, "new")
