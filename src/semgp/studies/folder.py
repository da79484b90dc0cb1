"""A study's folder. `study.json` says which of the journal's runs belong to the present study."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from semgp.errors import SemgpError
from semgp.export.spreadsheet_text import safe_formula, safe_label
from semgp.files import replacing
from semgp.studies.journal import JOURNAL, line_of
from semgp.studies.measures import COLUMNS
from semgp.studies.records import Record

MANIFEST, RUNS, EARLIER_RUNS = "study.json", "runs.csv", "earlier_runs.csv"
Manifest = dict[str, Any]


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def earlier_manifest(folder: Path) -> Manifest | None:
    if (folder / MANIFEST).exists():
        return read_manifest(folder)
    found = (folder / name for name in (JOURNAL, RUNS, "report.html", "tables", "figures"))
    if any(path.is_dir() or path.exists() and path.stat().st_size > 1 for path in found):
        raise SemgpError(f"{folder} holds other results; choose another folder")
    return None


def write_manifest(folder: Path, manifest: Manifest, earlier: Manifest | None) -> None:
    """What earlier studies in this folder were is kept, since their runs are."""
    history = earlier.get("earlier", []) if earlier else []
    if earlier and (earlier.get("keys"), earlier["definition"]) != (
        manifest["keys"],
        manifest["definition"],
    ):
        history = [*history, {key: each for key, each in earlier.items() if key != "earlier"}]
    write_text(folder / MANIFEST, json.dumps(manifest | {"earlier": history}, indent=1) + "\n")


def read_manifest(folder: Path) -> Manifest:
    try:
        manifest = json.loads((folder / MANIFEST).read_text("utf-8"))
    except (OSError, ValueError, RecursionError) as error:
        raise SemgpError(f"{folder} holds no readable study: {error}") from None
    try:
        if _is_well_formed(manifest):
            return {"measures": {}} | dict(manifest)
    except (LookupError, TypeError, AttributeError):
        pass
    raise SemgpError(f"{folder / MANIFEST} is damaged, or was not written by a study")


def _is_well_formed(manifest: Manifest) -> bool:
    definition, keys = manifest["definition"], manifest.get("keys", [])
    arms, measures = definition["methods"], manifest.get("measures", {}).values()
    lists = [manifest[name] for name in ("problems", "methods", "settings")]
    texts = [manifest["title"], *(x for each in (*lists, *keys) for x in each)]
    texts += [
        *(arm[name] for arm in arms for name in ("name", "setting")),
        *(x["key"] for x in measures),
    ]
    tables = [
        manifest["versions"],
        *(arm[name] for arm in arms for name in ("settings", "definition")),
    ]
    return (
        all(
            type(each) is list
            for each in (*lists, definition["problems"], manifest.get("earlier", []))
        )
        and all(type(each) is str for each in texts)
        and all(type(each) is dict for each in tables)
        and all(len(each) == 4 for each in keys)
        and all(type(each["higher_is_better"]) is bool for each in measures)
        and all(type(definition[name]) is int for name in ("runs", "seed"))
        and manifest["baseline"] in manifest["methods"]
        and manifest["paper"] in (None, "2013", "2019")
    )


def has_measures(record: Record, manifest: Manifest) -> bool:
    """Whether the user's own measures were taken of this run, as they are defined now."""
    taken = record.get("measures", {})
    return all(taken.get(name) == each["key"] for name, each in manifest["measures"].items())


def columns_of(manifest: Manifest) -> list[str]:
    return [*COLUMNS, *manifest["measures"]]


@contextmanager
def recording(
    folder: Path, manifest: Manifest | None = None
) -> Iterator[Callable[[Record], Record]]:
    """A function that adds a run to the journal and, given the manifest, to runs.csv."""
    with ExitStack() as files:
        journal = files.enter_context(open(folder / JOURNAL, "a+b", buffering=0))
        runs = manifest and files.enter_context(open(folder / RUNS, "ab", buffering=0))
        if journal.tell():
            journal.seek(-1, io.SEEK_END)
            journal.write(b"\n" * (journal.read(1) != b"\n"))  # ends a line that was cut short

        def add(record: Record) -> Record:
            journal.write(line_of(record))
            if runs and manifest:
                runs.write(_csv_lines([record], columns_of(manifest)).encode())
            return record

        yield add


def write_runs(
    folder: Path, manifest: Manifest, current: list[Record], earlier: list[Record]
) -> None:
    def write(name: str, records: list[Record], columns: list[str]) -> None:
        write_text(
            folder / name, _csv_lines([dict(zip(columns, columns, strict=True)), *records], columns)
        )

    if earlier or (folder / EARLIER_RUNS).exists():
        own = dict.fromkeys(name for each in earlier for name in each.get("measures", ()))
        write(EARLIER_RUNS, earlier, [*COLUMNS, *own, "key"])
    write(RUNS, current, columns_of(manifest))


def _csv_lines(records: Iterable[Record], columns: list[str]) -> str:
    lines = io.StringIO()
    writer = csv.writer(lines, lineterminator="\n")
    for record in records:
        writer.writerow(_csv_cell(name, record.get(name)) for name in columns)
    return lines.getvalue()


def _csv_cell(column: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return safe_formula(value) if column == "formula" else safe_label(value)
