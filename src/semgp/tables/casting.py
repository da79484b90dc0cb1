"""The quick way to numbers and dates: Arrow's casts, for cells that need no interpreting."""

from typing import Any

import numpy as np
import pyarrow as pa

from semgp.data.notation import is_gap

_MARK_BIT = np.uint8(ord(".") ^ ord(","))


def cast_numbers(cells: pa.Table, mark: str) -> tuple[np.ndarray, bool, set[str]] | None:
    """A row of numbers for each column, whether any cell has the decimal mark, and the gaps' words.

    None unless every cell is a gap or a bare number with no zero in front. The columns go
    together and as bytes, because a call for each would cost more than the parsing.
    """
    numbers, done, has_mark = np.empty(cells.shape[::-1], np.int64), 0, False
    gaps: set[str] = set()
    for batch in cells.to_batches():
        texts = pa.concat_arrays(batch.columns)
        _, offsets, data = texts.buffers()
        characters = np.frombuffer(data or b" ", np.uint8)
        if mark == ",":  # swap it with the point, from which it differs in one bit
            characters = characters ^ (characters | _MARK_BIT == ord(".")) * _MARK_BIT
        bounds = np.frombuffer(offsets, np.int32, len(texts) + 1)
        starts, ends = bounds[:-1], bounds[1:]
        ends_in_digit = (characters.take(ends - 1) - ord("0") < 10) & (starts < ends)
        known = None
        if not ends_in_digit.all():
            gaps.update(texts.filter(~ends_in_digit).unique()[:50].to_pylist())
            if not all(map(is_gap, gaps)):
                return None
            known = pa.py_buffer(np.packbits(ends_in_digit, bitorder="little"))
        bare = pa.Array.from_buffers(
            pa.string(), len(texts), [known, offsets, pa.py_buffer(characters)]
        )
        has_mark = has_mark or ord(".") in characters
        values = None
        if numbers.dtype.kind == "i" and not has_mark and known is None:
            values = _cast(bare, pa.int64())
        if values is None:
            values = _cast(bare, pa.float64())
            if numbers.dtype.kind == "i":
                numbers = numbers.astype(float) if done else np.empty(numbers.shape)
        begins_with_zero = characters.take(starts, mode="clip") == ord("0")
        if values is None or (begins_with_zero & (values >= 1)).any():
            return None
        numbers[:, done : (done := done + len(batch))] = values.reshape(len(numbers), -1)
    return numbers, has_mark, gaps


def cast_dates(cells: pa.ChunkedArray) -> np.ndarray | None:
    """None unless every cell is an ISO date."""
    dates = _cast(cells, pa.timestamp("us"))
    return _cast(cells, pa.timestamp("us", "UTC")) if dates is None else dates


def as_integers_if_whole(column: Any) -> Any:
    if column.dtype.kind != "f" or not (len(column) and column[0].is_integer()):
        return column
    with np.errstate(invalid="ignore"):
        integers = column.astype(np.int64)
    is_exact = (integers == column).all() and -(2**53) < column.min() and column.max() < 2**53
    return integers if is_exact else column


def _cast(texts: Any, to: pa.DataType) -> np.ndarray | None:
    try:
        if len(texts) > 1000:  # Arrow goes on past a failure, and each is slow
            texts[:16].cast(to)
        return texts.cast(to).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
