"""The lines of a text file, with a quick way through blocks of them that hold no surprises."""

import warnings
from collections import deque
from collections.abc import Collection, Iterator
from itertools import islice

import numpy as np


class LineFeed:
    def __init__(self, lines: Iterator[str]) -> None:
        self._lines, self._waiting = lines, deque[str]()
        self.separator = ","
        self.bypassed = 0  # lines that went out in blocks, and so were never iterated over

    def __iter__(self) -> Iterator[str]:
        while self._waiting or self.peek(256):
            yield self._waiting.popleft()

    def peek(self, count: int) -> list[str]:
        self._waiting.extend(islice(self._lines, max(0, count - len(self._waiting))))
        return list(islice(self._waiting, count))

    def take_block(
        self, count: int, width: int, numeric: Collection[int], decimal_comma: bool
    ) -> list[np.ndarray] | None:
        """The next rows as columns: floats at the places `numeric`, and text at the others.

        None, with nothing taken, unless each line is one full row with plain numbers there.
        """
        block = self.peek(count)
        joined = "".join(block)
        spaced = self.separator == " "
        if not block or not numeric or block[-1].count('"') % 2:
            return None
        if ('"' in joined and spaced) or f"{self.separator} " in joined and ' "' in joined:
            return None
        if decimal_comma:
            if "." in joined or self.separator == "," or len(numeric) < width:
                return None
            block = [line.replace(",", ".") for line in block]
        row = np.dtype([(str(at), float if at in numeric else object) for at in range(width)])
        delimiter = None if spaced else self.separator
        try:
            with warnings.catch_warnings(action="ignore"):  # about a block of empty lines
                rows = np.loadtxt(block, row, None, delimiter, ndmin=1, quotechar='"')
        except (ValueError, TypeError):
            return None
        if len(rows) != len(block):
            return None
        self._waiting = deque(islice(self._waiting, len(block), None))
        self.bypassed += len(block)
        return [rows[str(place)] for place in range(width)]
