import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def table():
    return pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (300, 3)), columns=list("abc"))


@pytest.fixture
def noise():
    return np.random.default_rng(1).normal(size=300)


@pytest.fixture
def rare(table, noise):
    """Labels of which 5% are "fault"; the classes overlap."""
    risk = table.a - table.b + 0.3 * noise
    return pd.Series(np.where(risk > risk.quantile(0.95), "fault", "ok"), name="state")
