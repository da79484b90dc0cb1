"""Random tables as people write them, each with the values that its cells stand for."""

import csv
import datetime
from typing import NamedTuple

import numpy as np

_EPOCH = datetime.datetime(1970, 1, 1)
_CATEGORIES = [
    ["EU", "NA", "Asia Pacific"],
    ["007", "012", "X1"],
    ["True", "False", "maybe"],
    ["Zürich", "it's", 'a "b"', "two  spaces"],
    ["1", "2", "3", "more"],
]
_DATES = [
    "%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y %I:%M %p",
    "%d-%m-%Y %H:%M", "%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%Y/%m/%d", "%Y-%m", "%b %Y", "%m/%Y",
    "quarter", "serial",
]  # fmt: skip
_NUMBERS = (
    "bare",
    "grouped",
    "kg",
    "percent",
    "dollars",
    "brackets",
    "minus last",
    "clock",
    "AM",
    "truth",
)


class Messy(NamedTuple):
    cells: dict  # column -> its raw cells
    values: dict  # column -> numbers or days with NaN for a gap; for text, the raw cells
    separator: str

    def save(self, path, rows=slice(None)):
        with open(path, "w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, delimiter=self.separator)
            writer.writerows([self.cells, *list(zip(*self.cells.values(), strict=True))[rows]])


def _number(style, rng, comma):
    value = round(float(rng.uniform(-3000, 3000)), 2)
    if style == "truth":
        return str(rng.choice(["true", "True", "TRUE"])) if value > 0 else "false", float(value > 0)
    if style in ("clock", "AM"):
        time = datetime.time(rng.integers(24), rng.integers(60))
        return time.strftime(
            "%H:%M" if style == "clock" else "%I:%M %p"
        ), time.hour + time.minute / 60
    text = {
        "bare": f"{value}",
        "grouped": f"{value:,}",
        "kg": f"{value} kg",
        "percent": f"{value}%",
        "dollars": f"${abs(value):,.2f}",
        "brackets": f"({-value:,})" if value < 0 else f"{value:,}",
        "minus last": f"{-value}-" if value < 0 else f"{value}",
    }[style]
    value = {"percent": value / 100, "dollars": abs(value)}.get(style, value)
    return text.translate(str.maketrans(".,", ",.")) if comma else text, value


def _date(style, rng):
    moment = datetime.datetime(1995, 1, 1) + datetime.timedelta(minutes=int(rng.integers(10**7)))
    if style == "quarter":
        moment = datetime.datetime(moment.year, (moment.month - 1) // 3 * 3 + 1, 1)
        text = f"{moment.year}Q{moment.month // 3 + 1}"
    elif style == "serial":
        moment = datetime.datetime(*moment.timetuple()[:3])
        text = str((moment - datetime.datetime(1899, 12, 30)).days)
    else:
        moment = datetime.datetime.strptime(text := moment.strftime(style), style)
    return text, (moment - _EPOCH) / datetime.timedelta(1)


def messy_table(seed, rows=60):
    """The styles take turns, so that a few consecutive seeds show them all."""
    rng, comma = np.random.default_rng(seed), seed % 3 == 1
    gap = str(rng.choice(["", "?", "N/A", "NULL"]))
    made = {
        "first value": [_number(_NUMBERS[seed % 10], rng, comma) for _ in range(rows)],
        "second": [_number(_NUMBERS[seed // 2 % 4], rng, comma) for _ in range(rows)],
        "date": [_date(_DATES[seed % len(_DATES)], rng) for _ in range(rows)],
    }
    for column in made.values():
        for row in rng.choice(np.arange(1, rows), 4) if rng.random() < 0.5 else ():
            column[row] = gap, np.nan
    cells = {name: [text for text, _ in column] for name, column in made.items()}
    values = {name: np.array([value for _, value in column]) for name, column in made.items()}
    levels = _CATEGORIES[seed % len(_CATEGORIES)] + [gap] * (seed % 4 == 3)
    kinds = [levels[at] for at in rng.integers(len(levels), size=rows)]
    cells["kind"] = values["kind"] = [x + str(rng.choice(["", "", " ", "\xa0"])) for x in kinds]
    parts = [np.nan_to_num((x - np.nanmean(x)) / np.nanstd(x)) for x in list(values.values())[:3]]
    y = sum(parts) + 2 * np.array([levels.index(each) for each in kinds]) ** 2
    cells["y"] = [f"{each:.4f}".replace(".", "," if comma else ".") for each in y]
    return Messy(cells, values, ";" if comma else str(rng.choice([",", "\t"])))
