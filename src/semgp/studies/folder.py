"""A study's folder. `journal.jsonl` is the record of finished runs; `runs.csv` is made from it."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from semgp.errors import SemgpError
from semgp.export.spreadsheet_text import safe_formula, safe_label
from semgp.files import replacing
from semgp.studies.description import describe, versions
from semgp.studies.records import COLUMNS, KEY, Record
from semgp.studies.study import Study

MANIFEST, JOURNAL, RUNS = "study.json", "journal.jsonl", "runs.csv"


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def claim(folder: Path, study: Study) -> None:
    """Make the folder this study's, unless it holds anything else."""
    definition = json.loads(json.dumps(describe(study)))
    if (folder / MANIFEST).exists():
        earlier = read_manifest(folder)["definition"]
        changed = [key for key in definition if definition[key] != earlier.get(key)]
        if changed:
            raise SemgpError(
                f"{folder} holds a different study (it differs in {', '.join(changed)}); "
                "choose another folder"
            )
    elif any(
        (folder / name).exists() for name in (JOURNAL, RUNS, "report.html", "tables", "figures")
    ):
        raise SemgpError(f"{folder} holds other results; choose another folder")
    manifest = {
        "title": str(study.title),
        "paper": study.paper,
        "problems": study.problem_names,
        "methods": study.method_names,
        "settings": list(dict.fromkeys(arm.setting for arm in study.arms)),
        "baseline": study.baseline or study.method_names[0],
        "versions": versions(),
        "definition": definition,
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SemgpError(f"cannot write to {folder}: {error.strerror}") from None
    write_text(folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_text("utf-8"))
    except (OSError, ValueError) as error:
        raise SemgpError(f"{folder} holds no readable study: {error}") from None
    if not isinstance(manifest, dict) or not isinstance(manifest.get("definition"), dict):
        raise SemgpError(f"{folder / MANIFEST} was not written by a study")
    return manifest


def key_of(record: Record) -> tuple[Any, ...]:
    return tuple(record[name] for name in KEY)


def read_journal(folder: Path) -> dict[tuple[Any, ...], Record]:
    """The latest record of each run."""
    records = {}
    if (folder / JOURNAL).exists():
        with open(folder / JOURNAL, "rb") as journal:
            for line in journal:
                # A kill can cut a line short. That run counts as not done.
                with suppress(ValueError):
                    record = json.loads(line)
                    records[key_of(record)] = record
    return records


@contextmanager
def recording(folder: Path) -> Iterator[Callable[[Record], None]]:
    """A function that adds a run to both files at once."""
    with (
        open(folder / JOURNAL, "ab", buffering=0) as journal,
        open(folder / RUNS, "ab", buffering=0) as runs,
    ):
        journal.write(b"\n")  # ends any line that was cut short

        def add(record: Record) -> None:
            journal.write(json.dumps(record, separators=(",", ":")).encode() + b"\n")
            runs.write(_csv_lines([record]).encode())

        yield add


def write_runs(folder: Path, records: Iterable[Record]) -> None:
    write_text(folder / RUNS, ",".join(COLUMNS) + "\n" + _csv_lines(records))


def _csv_lines(records: Iterable[Record]) -> str:
    lines = io.StringIO()
    writer = csv.writer(lines, lineterminator="\n")
    for record in records:
        writer.writerow(_csv_cell(name, record.get(name)) for name in COLUMNS)
    return lines.getvalue()


def _csv_cell(column: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return safe_formula(value) if column == "formula" else safe_label(value)
