"""Parquet files, through DuckDB."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from semgp.errors import SemgpError

_NO_DOWNLOADS: Any = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_VECTOR_ROWS = 2048  # DuckDB counts its chunks in these


def parquet_columns(path: Path) -> list[str]:
    with _selecting("*", path) as result:
        return [column[0] for column in result.description]


def parquet_chunks(path: Path, columns: list[str], rows: int) -> Iterator[pd.DataFrame]:
    quoted = ", ".join('"' + name.replace('"', '""') + '"' for name in columns)
    with _selecting(quoted or "1", path) as result:  # a constant formula still needs the rows
        while len(chunk := result.fetch_df_chunk(max(1, rows // _VECTOR_ROWS))):
            yield chunk[columns]


@contextmanager
def _selecting(columns: str, path: Path) -> Iterator[Any]:
    path.open("rb").close()  # for the system's own words on a missing file
    query = f"SELECT {columns} FROM read_parquet(?, hive_partitioning = false)"
    try:
        with duckdb.connect(config=_NO_DOWNLOADS) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection.execute(query, [glob.escape(str(path.resolve()))])
    except duckdb.Error as error:
        raise SemgpError(f"not a readable Parquet file: {str(error).splitlines()[0]}") from None
