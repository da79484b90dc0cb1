import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from semgp.data import as_frame
from semgp.data.features import MAX_CATEGORIES, MAX_COLUMNS, choose_features
from semgp.errors import SemgpError
from semgp.expressions.expression import Feature

NAN = np.nan
MIXED = {
    "count": [1, None, 3, 8],
    "flag": [True, False, None, True],
    "town": ["b", "a", None, "b"],
    "day": [datetime.date(1970, 1, 2), None, datetime.date(1970, 1, 11), datetime.date(1971, 1, 1)],
}
KINDS_OF_TABLE = {
    "dict": lambda: MIXED,
    "pandas": lambda: pd.DataFrame(MIXED),
    "nullable": lambda: pd.DataFrame(MIXED).convert_dtypes(),
    "arrow": lambda: pl.DataFrame(MIXED).to_pandas(use_pyarrow_extension_array=True),
    "categorical": lambda: pd.DataFrame(MIXED).astype({"town": "category"}),
    "polars": lambda: pl.DataFrame(MIXED),
    "polars categorical": lambda: pl.DataFrame(MIXED).cast({"town": pl.Categorical}),
}


def chosen(**columns):
    return choose_features(as_frame(columns))


@pytest.mark.parametrize("kind", KINDS_OF_TABLE)
def test_every_kind_of_table_gives_the_same_features(kind):
    frame = as_frame(KINDS_OF_TABLE[kind]())
    expected = {
        Feature("count", fill=3.0): [1, 3, 3, 8],
        Feature("count", "missing"): [0, 1, 0, 0],
        Feature("flag", fill=1.0): [1, 0, 1, 1],
        Feature("flag", "missing"): [0, 0, 1, 0],
        Feature("town", "equals", "a"): [0, 1, 0, 0],
        Feature("town", "equals", "b"): [1, 0, 0, 1],
        Feature("town", "missing"): [0, 0, 1, 0],
        Feature("day", "days", fill=10.0): [1, 10, 10, 365],
        Feature("day", "missing"): [0, 1, 0, 0],
    }
    features = choose_features(frame).features
    assert features == list(expected)
    assert_array_equal(frame.matrix(features).T, list(expected.values()))
    assert_array_equal(frame.read(Feature("count")), [1, NAN, 3, 8])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_clean_array_is_never_copied(dtype):
    X = np.random.default_rng(0).random((9, 3)).astype(dtype)
    frame = as_frame(X)
    assert (frame.columns, frame.dtype) == (("x1", "x2", "x3"), dtype)
    assert np.shares_memory(frame.read(Feature("x2")), X)
    assert frame.matrix(choose_features(frame).features) is X


def test_whole_numbers_are_not_squeezed_into_float32():
    table = pd.DataFrame({"a": np.float32([1, 2]), "stamp": [1_700_000_001, 1_700_000_002]})
    assert as_frame(table).dtype == np.float64
    assert as_frame(table[["a"]].assign(text=["p", "q"])).dtype == np.float32


def test_dates_count_days_in_utc():
    stamps = ["1970-01-02T06:00:00+06:00", "1970-01-03 12:00:00Z"]
    aware = pd.DataFrame({"t": pd.to_datetime(stamps, utc=True, format="ISO8601")})
    for table in {"t": stamps}, aware:
        assert_array_equal(as_frame(table).read(Feature("t", "days")), [1, 2.5])


def test_masked_cells_are_gaps():
    X = np.ma.array([[1], [2]], mask=[[False], [True]])
    assert_array_equal(as_frame(X).read(Feature("x1")), [1, NAN])


def test_a_category_of_whole_numbers_matches_after_becoming_floats():
    assert_array_equal(as_frame({"g": [3.0, NAN]}).read(Feature("g", "equals", "3")), [1, 0])


@pytest.mark.parametrize(
    ("table", "feature", "message"),
    [
        ({"weight": [1]}, Feature("wieght"), "'wieght'; did you mean 'weight'"),
        ({"a": [1, "two"]}, Feature("a"), "'a', row 2: 'two' is not a number"),
        ({"a": ["2020-01-01", "01/02/2020"]}, Feature("a", "days"), "row 2.*is not a date"),
        ({"a": [5]}, Feature("a", "days"), "5 is not a date"),
        ({"a": [1, 2], "b": [1]}, Feature("a"), "'b' has shape"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), Feature("a"), "more than one.*'a'"),
        (np.ones(3), Feature("x1"), "Reshape your data"),
    ],
)
def test_bad_tables_are_refused_by_name(table, feature, message):
    with pytest.raises(SemgpError, match=message):
        as_frame(table).read(feature)


def test_two_categories_need_one_feature():
    assert chosen(smoker=["no", "yes", "no", "yes"]).features == [
        Feature("smoker", "equals", "yes")
    ]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("id", np.arange(30)),
        ("Unnamed: 0", np.arange(30)),
        ("Unnamed: 0.1", np.arange(30) % 5),
        ("__index_level_0__", np.arange(30) % 20),
        ("index", np.arange(30) % 26),
        ("patient_id", np.arange(30) // 10),
        ("Subject", [f"S{each % 6}" for each in range(30)]),
        ("store_id", np.arange(30) % 14),
        ("instant", np.arange(1, 31)),
        ("customerID", np.arange(30)[::-1] * 977),
        ("name", [f"person {each}" for each in range(30)]),
    ],
)
def test_identifiers_are_left_out_with_a_warning(name, cells):
    choice = chosen(**{name: cells}, size=np.sin(np.arange(30)))
    assert choice.features == [Feature("size")]
    assert f"{name!r} is left out" in choice.warnings[0]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("region_id", np.arange(30) % 4),
        ("patient", np.arange(30) % 2),
        ("subject", ["art", "law", "maths"] * 10),
        ("index", np.arange(30) % 6),
        ("sample", np.sqrt(np.arange(30))),
        ("time", np.arange(30) % 15),
    ],
)
def test_a_measurement_is_no_identifier(name, cells):
    choice = chosen(**{name: cells}, size=np.sin(np.arange(30)))
    assert choice.features[0].column == name and not choice.notes


@pytest.mark.parametrize("name", ["t", "x", "dose", "acid"])
def test_an_evenly_spaced_predictor_is_kept_and_pointed_out(name):
    choice = chosen(**{name: np.arange(30)}, size=np.sin(np.arange(30)))
    assert Feature(name) in choice.features
    assert "row counter" in choice.warnings[0]
    assert not chosen(**{name: np.arange(30)}).warnings


def test_constant_and_empty_columns_are_left_out():
    late = [0.0] * 99 + [1.0]
    choice = chosen(same=[2.0] * 100, word=["a"] * 100, void=[NAN] * 100, late=late)
    assert choice.features == [Feature("late")]
    assert len(choice.notes) == 3


def test_a_stray_word_is_an_error_but_ranked_categories_are_not():
    with pytest.raises(SemgpError, match="'a', row 31: 'oops' is not a number"):
        chosen(a=["1", "2", "3"] * 10 + ["oops"])
    choice = chosen(doors=["2", "3", "4", "more"] * 10)
    assert choice.schema["doors"].levels == ("2", "3", "4", "more")
    assert "read as categories" in choice.warnings[0]


def test_numbers_in_a_local_notation_do_not_pass_as_categories_unnoticed():
    assert "looks like numbers" in chosen(a=["1,5", "2,5", "3"] * 9).warnings[0]


def test_near_twin_categories_are_pointed_out():
    assert "'Male' and 'male'" in chosen(sex=["male", "Male", "female"] * 2).warnings[0]


def test_limits_and_infinities():
    with pytest.raises(SemgpError, match="10,001 columns"):
        choose_features(as_frame(np.ones((2, MAX_COLUMNS + 1))))
    with pytest.raises(SemgpError, match="'code' has 1,001 categories"):
        chosen(code=[f"c{each}" for each in range(MAX_CATEGORIES + 1)] * 3)
    with pytest.raises(SemgpError, match="'a', row 2: the value is infinite"):
        chosen(a=[1.0, np.inf])
