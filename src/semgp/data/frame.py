"""One view over every kind of table that users hold in Python."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from semgp.data.cells import Categories, categorise, clean, level_text, stray, to_days, to_numbers
from semgp.data.dates import find_date_order, read_dates
from semgp.data.notation import is_gap
from semgp.data.schema import UNKNOWN_COLUMN, Schema
from semgp.errors import SemgpError, unknown
from semgp.expressions.expression import Feature


class Frame:
    """Named columns of equal length. Nothing is converted or copied until it is read."""

    def __init__(
        self,
        rows: int,
        columns: tuple[str, ...],
        cells_at: Callable[[int], Any],
        *,
        named: bool = True,
        array: np.ndarray | None = None,
        schema: Schema | None = None,
    ) -> None:
        self.rows = rows
        self.columns = columns
        self.named = named  # False if the columns are known only by their position
        self.array = array  # the whole table, if it is one array
        self.schema = schema or {}  # how a model reads the cells
        self._cells_at = cells_at
        self._places = _places(columns)
        self._categories: dict[str, Categories] = {}
        self._levels: dict[str, Categories] = {}

    @cached_property
    def dtype(self) -> np.dtype:
        """float32 if all the numeric data is float32, else float64."""
        parts = map(self.cells, self.columns) if self.array is None else [self.array]
        numeric = {part.dtype for part in parts if part.dtype.kind in "iuf"}
        return np.dtype(np.float32 if numeric == {np.dtype(np.float32)} else np.float64)

    def cells(self, column: str) -> Any:
        """A NumPy array; for text and categories, possibly a pandas array."""
        place = self._places.get(column)
        if place is None:
            raise SemgpError(f"the table lacks a column: {unknown('column', column, self.columns)}")
        cells = self._cells_at(place)
        if cells.dtype.kind == "c":
            raise SemgpError(f"Complex data not supported, as in column {column!r}")
        return cells

    def categories(self, column: str) -> Categories:
        if column not in self._categories:
            self._categories[column] = categorise(self.cells(column), column)
        return self._categories[column]

    def levels(self, column: str) -> Categories:
        """A column's categories by name, with the spellings of each one merged."""
        if column not in self._levels:
            categories = self.categories(column)
            names = list(map(self.schema.get(column, UNKNOWN_COLUMN).level_of, categories.values))
            distinct = [name for name in dict.fromkeys(names) if name is not None]
            if len(distinct) < len(names):
                places = {name: place for place, name in enumerate(distinct)}
                merged = np.array([places.get(name, -1) for name in names], np.intp)  # type: ignore[arg-type]
                categories = Categories(distinct, categories.spread(merged, -1))
            self._levels[column] = Categories(distinct, categories.codes)
        return self._levels[column]

    def read(self, feature: Feature) -> np.ndarray:
        """One float per row, NaN for a gap that has no fill. It may be a view: don't write."""
        column, kind, level, fill = feature
        if kind == "equals":
            names, codes = self.levels(column)
            name = self.schema.get(column, UNKNOWN_COLUMN).level_of(level)
            return (codes == (names.index(name) if name in names else -2)).astype(np.float64)
        if kind == "table":
            levels = tuple(map(self.schema.get(column, UNKNOWN_COLUMN).level_of, level.levels))
            return self.levels(column).look_up(
                feature._replace(level=level._replace(levels=levels))
            )
        if kind == "missing":
            return self._gaps(column).astype(np.float64)
        cells = self._days(column) if kind == "days" else self._numbers(column)
        return cells if fill is None else np.where(np.isnan(cells), np.float64(fill), cells)

    def matrix(self, features: Sequence[Feature]) -> np.ndarray:
        """An array (rows, features): the user's own if it is that already, else one copy."""
        if self.array is not None and self.array.dtype in (np.float32, np.float64):
            if list(features) == [Feature(column) for column in self.columns]:
                return self.array
        # float32 cannot tell one minute of a date from the next.
        dtype = np.float64 if any(each.kind == "days" for each in features) else self.dtype
        matrix = np.empty((self.rows, len(features)), dtype, order="F")
        for place, feature in enumerate(features):
            matrix[:, place] = self.read(feature)
        return matrix

    def coded(self, features: Sequence[Feature]) -> np.ndarray:
        """Like `matrix`, but with one column of codes in place of a text column's many features."""
        texts = dict.fromkeys(each.column for each in features if each.reads_categories)
        numbers = self.matrix([each for each in features if each.column not in texts])
        return (
            np.column_stack([numbers, *(self.levels(each).codes for each in texts)])
            if texts
            else numbers
        )

    def take(self, rows: np.ndarray) -> "Frame":
        """The rows with these indices."""
        cells_at = self._cells_at
        return Frame(
            len(rows),
            self.columns,
            lambda at: cells_at(at)[rows],
            named=self.named,
            schema=self.schema,
        )

    def under(self, schema: Schema) -> "Frame":
        """The same cells, as the model with this schema reads them."""
        if schema is self.schema:
            return self
        return Frame(
            self.rows,
            self.columns,
            self._cells_at,
            named=self.named,
            array=self.array,
            schema=schema,
        )

    def renamed(self, columns: Sequence[str]) -> "Frame":
        """The same cells under other names, matched by position."""
        names = _names(columns, len(self.columns))
        return Frame(self.rows, names, self._cells_at, named=self.named, array=self.array)

    def _numbers(self, column: str) -> np.ndarray:
        notation = self.schema.get(column, UNKNOWN_COLUMN).notation
        if notation is None:
            return to_numbers(self.cells(column), column)
        return to_numbers(self.cells(column), column, notation.number_in)

    def _days(self, column: str) -> np.ndarray:
        notation, cells = self.schema.get(column, UNKNOWN_COLUMN).notation, self.cells(column)
        if notation is not None and cells.dtype.kind not in "mM":
            categories = self.categories(column)
            texts = [clean(level_text(value)) for value in categories.values]
            dates = read_dates(texts, find_date_order(texts, column, notation.date_order))
            for place in np.flatnonzero(np.isnat(dates)):
                if not is_gap(texts[place]):
                    raise stray(categories, int(place), column, "a date")
            cells = categories.spread(dates, np.datetime64("NaT"))
        return to_days(cells, column)

    def _gaps(self, column: str) -> np.ndarray:
        cells = self.cells(column)
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "biufmM":
            return np.isnan(cells)
        if self.schema.get(column, UNKNOWN_COLUMN).notation is not None:
            categories = self.categories(column)
            return categories.spread([is_gap(clean(str(x))) for x in categories.values], True)
        return self.levels(column).codes < 0


def as_frame(X: Any, columns: Sequence[str] | None = None) -> Frame:
    """View an array, a DataFrame or a dict of columns as a Frame.

    `columns` names those of a table that has no names; they are x1, x2 and so on otherwise.
    """
    if type(X) is np.ndarray:
        return _from_array(X, columns)
    if isinstance(X, Frame):
        return X if X.named or columns is None else X.renamed(columns)
    if hasattr(X, "tocsr"):
        raise SemgpError("sparse input is not supported; pass X.toarray()")
    if isinstance(X, Mapping):
        return _from_mapping(X)
    if hasattr(X, "iloc") and X.ndim == 2:
        return _from_pandas(X, columns)
    if hasattr(X, "to_series") and hasattr(X, "height"):
        return Frame(X.height, tuple(X.columns), lambda place: as_cells(X.to_series(place)))
    if hasattr(X, "column_names") and hasattr(X, "to_pandas"):
        return _from_pandas(X.to_pandas(), columns)
    array = _as_array(X)
    if array.ndim == 0:
        raise SemgpError(f"expected an array, a DataFrame or a dict, not a {type(X).__name__}")
    return _from_array(array, columns)


def as_cells(values: Any) -> Any:
    """One column as `Frame.cells` gives it."""
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) or dtype is None:
        return _as_array(values)
    if hasattr(values, "null_count"):  # Polars
        if str(dtype).startswith(("Categorical", "Enum")):
            import pandas as pd

            return pd.Categorical(values.to_numpy())
        return values.to_numpy()
    if dtype.kind in "biuf":
        return values.to_numpy(np.float64, na_value=np.nan)
    return getattr(values, "array", values)


def _as_array(values: Any) -> np.ndarray:
    if np.ma.is_masked(values):
        plain = values.astype(np.float64 if values.dtype.kind in "biuf" else object)
        return plain.filled(np.nan)
    try:
        array = np.asarray(values)
    except ValueError:
        raise SemgpError("the rows of the table differ in length") from None
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        return np.array(values, object)  # or NaN beside text would become the word "nan"
    return array


def _from_array(array: np.ndarray, columns: Sequence[str] | None) -> Frame:
    if array.ndim != 2:
        raise SemgpError(
            f"expected a table of rows and columns, not an array of shape {array.shape}. Reshape "
            "your data with reshape(-1, 1) for one column, or reshape(1, -1) for one row"
        )
    names = _names(columns, array.shape[1])
    return Frame(len(array), names, array.T.__getitem__, named=False, array=array)


def _from_pandas(table: Any, columns: Sequence[str] | None) -> Frame:
    labels = table.columns.tolist()
    named = labels != list(range(len(labels)))
    names = tuple(map(str, labels)) if named else _names(columns, len(labels))
    series: dict[int, Any] = {}  # looking one up costs more than reading a thousand rows

    def cells_at(place: int) -> Any:
        if place not in series:
            found = table[labels[place]]
            series[place] = np.asarray(found) if isinstance(found.dtype, np.dtype) else found
        return as_cells(series[place])

    return Frame(len(table), names, cells_at, named=named)


def _from_mapping(table: Mapping[Any, Any]) -> Frame:
    cells = [as_cells([each] if np.ndim(each) == 0 else each) for each in table.values()]
    rows = len(cells[0]) if cells else 0
    for name, each in zip(table, cells, strict=True):
        if each.shape != (rows,):
            raise SemgpError(f"column {name!r} has shape {each.shape}, where the first has {rows}")
    return Frame(rows, tuple(map(str, table)), cells.__getitem__)


def _names(columns: Sequence[str] | None, count: int) -> tuple[str, ...]:
    if columns is None:
        return _numbered(count)
    if len(columns) != count:
        raise SemgpError(f"the table has {count} columns, but {len(columns)} are expected")
    return tuple(columns)


@lru_cache(maxsize=16)
def _numbered(count: int) -> tuple[str, ...]:
    return tuple(f"x{place + 1}" for place in range(count))


@lru_cache(maxsize=16)
def _places(columns: tuple[str, ...]) -> dict[str, int]:
    places = {column: place for place, column in enumerate(columns)}
    if len(places) < len(columns):
        repeated = Counter(columns).most_common(1)[0][0]
        raise SemgpError(f"more than one column is named {repeated!r}; rename them")
    return places
