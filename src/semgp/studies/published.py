"""The papers' own figures. `papers/README.md` gives their sources."""

from functools import cache
from pathlib import Path

import pandas as pd


@cache
def published(paper: str) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("papers") / f"{paper}.csv")
