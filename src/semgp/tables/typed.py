"""Formats that store each column's type: Parquet, Feather, Stata and JSON lines."""

import datetime
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet


class TypedTable(NamedTuple):
    names: list[str]
    # Some columns, in chunks of so many rows, or else whole.
    chunks: Callable[[list[str], int | None], Iterator[pd.DataFrame]]


def _read_parquet(file: BinaryIO) -> TypedTable:
    parquet = pyarrow.parquet.ParquetFile(file)

    def chunks(names: list[str], rows: int | None) -> Iterator[pd.DataFrame]:
        if rows is None:
            yield _to_pandas(parquet.read(names, use_pandas_metadata=True))[names]
        else:
            for batch in parquet.iter_batches(rows, columns=names):
                yield _to_pandas(batch).set_axis(range(len(batch)))[names]

    return TypedTable(list(_to_pandas(parquet.schema_arrow.empty_table())), chunks)


def _read_json_lines(file: BinaryIO) -> TypedTable:
    return in_memory(pyarrow.json.read_json(file).to_pandas())


def in_memory(table: pd.DataFrame) -> TypedTable:
    table = _with_plain_types(table)
    return TypedTable(list(table), lambda names, rows: iter([table[names]]))


def _to_pandas(table: pa.Table) -> pd.DataFrame:
    return _with_plain_types(table.to_pandas(date_as_object=False))


def _with_plain_types(table: pd.DataFrame) -> pd.DataFrame:
    """Periods and times of day, which would count as categories, become what they do in text."""
    table = table.rename(columns=str)
    for name, dtype in table.dtypes.items():
        if isinstance(dtype, pd.PeriodDtype):
            table[name] = table[name].dt.start_time
        elif dtype.kind == "O" and isinstance(next(iter(table[name].dropna()), 0), datetime.time):
            times = table[name].map(str, na_action="ignore")
            table[name] = pd.to_timedelta(times) / pd.Timedelta(hours=1)
    return table


FORMATS: dict[str, Callable[[BinaryIO], TypedTable]] = {
    **dict.fromkeys([".parquet", ".pq"], _read_parquet),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], _read_json_lines),
    ".feather": lambda file: in_memory(pd.read_feather(file)),
    ".dta": lambda file: in_memory(pd.read_stata(file)),
}
