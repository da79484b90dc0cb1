"""`journal.jsonl`: a line for each run that a folder has ever had. Lines are only ever added."""

import json
import zlib
from pathlib import Path

from semgp.errors import SemgpError
from semgp.studies.records import Record

JOURNAL = "journal.jsonl"
_MARK = b',"checksum":'
_NAMES = "problem", "setting", "method"
_NUMBERS = (
    "best_loss",
    "size",
    "nodes_evaluated",
    "population_size",
    "generations",
    "generations_run",
)
_OPTIONAL = "solved", "paper_hypervolume", "holdout_area", "mean_trials", "unchecked_share"


def line_of(record: Record) -> bytes:
    body = json.dumps(record, separators=(",", ":")).encode()[:-1]
    return b"%s%s%d}\n" % (body, _MARK, zlib.crc32(body))


def read_journal(folder: Path) -> list[Record]:
    path, records = folder / JOURNAL, []
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else (), 1):
        try:
            records += [_record(line)] if line else []
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            if not _is_cut_short(line, error):  # as by a kill; that run counts as not done
                raise SemgpError(
                    f"line {number} of {path} is damaged; delete it, and its run is done again"
                ) from None
    return records


def _is_cut_short(line: bytes, error: Exception) -> bool:
    if not isinstance(error, json.JSONDecodeError) or not line.startswith(
        b'{"problem":'[: len(line)]
    ):
        return False
    # What is left may be the start of a word or a number, such as `tr` or `1e`.
    return error.msg.startswith("Unterminated") or len(line) - error.pos < 9 and line[-1:] != b"}"


def _record(line: bytes) -> Record:
    record = json.loads(line)
    if "key" in record or "checksum" in record:
        if record.pop("checksum") != zlib.crc32(line.rpartition(_MARK)[0]):
            raise ValueError
    elif not _is_well_formed(record):
        raise ValueError
    return dict(record)


def _is_well_formed(record: Record) -> bool:
    """For the lines of semgp 0.1 and 0.2, which have no checksum."""
    if not all(type(record[name]) is str for name in _NAMES) or type(record["seed"]) is not int:
        return False
    if "error" in record:
        return True
    curves = record["curves"]
    numbers = [*(record[name] for name in _NUMBERS), *(record[name] or 0 for name in _OPTIONAL)]
    numbers += (
        x for each in (*dict(curves).values(), *(record["test_points"] or ())) for x in each
    )
    is_even = all(len(each) == len(curves["generation"]) for each in curves.values())
    are_pairs = all(len(each) == 2 for each in record["test_points"] or ())
    return is_even and are_pairs and all(isinstance(each, int | float) for each in numbers)
