import math

import naive
import numpy as np
import pytest

from semgp.data.dataset import Dataset
from semgp.expressions.parsing import parse
from semgp.objectives.likelihoods import Normal
from semgp.objectives.noise import HeavyTailed, Proportional
from semgp.selection.choosing import Scored
from semgp.selection.verdict import RIVAL_NATS, close_rivals, describe_outliers, verdict_on

X = np.c_[np.arange(1.0, 21), np.arange(20.0) % 3]
DATA = Dataset(X, X[:, 0] + 0.1 * np.sin(7 * X[:, 0]), naive.features(2))


def scored(text, cost, deviance=None):
    return Scored(cost, 1 + cost if deviance is None else deviance, parse(text))


def rivals(*candidates):
    return close_rivals(candidates, DATA)


def remarks(*candidates):
    return " ".join(verdict_on(candidates, Normal(), DATA).remarks)


def test_rivals_are_the_close_ones_in_order():
    near, nearer = scored("log(x1)", 0.9 * RIVAL_NATS), scored("sqrt(x1)", 0.1)
    others = [scored("exp(x1)", 1.1 * RIVAL_NATS), scored("1 / x1", math.inf), scored("x1", 0)]
    assert rivals(near, *others, nearer) == (nearer.expression, near.expression)


def test_other_constants_or_another_arrangement_make_no_rival():
    best = scored("2.1 * x1 + 4.2", 0, deviance=5)
    assert not rivals(best, scored("2.2 * x1 + 4.1", 1), scored("2.1 * (x1 + 2)", 1, 5))
    assert not rivals(best, scored("log(exp(2.2 * x1)) + 3.9", 1))


def test_only_a_few_rivals_are_shown():
    many = [scored("x1" + " * x2" * count, count / 100) for count in range(30)]
    assert rivals(*many) == tuple(each.expression for each in many[1:6])


def test_a_clear_winner_needs_no_remark():
    assert remarks(scored("x1", 0), scored("10.5", 30), scored("x2", 30)) == ""


def test_doubt_is_put_into_words():
    assert "No formula beats a constant" in remarks(scored("10.5", 0), scored("x1", 9))
    assert "barely beats a constant" in remarks(scored("10.5", 1), scored("x1", 0))
    assert "from 1 close rival," in remarks(scored("x1", 0), scored("x2", 1))
    assert "from 2 close rivals," in remarks(scored("x1", 0), scored("x2", 1), scored("-x2", 2))


@pytest.mark.parametrize("was_chosen", [False, True])
def test_the_noise_is_named_and_remarked_on_if_it_was_found_out(was_chosen):
    verdict = verdict_on([scored("x1", 0)], Proportional(), DATA, was_chosen)
    assert verdict.objective.name == "relative"
    assert verdict.remarks == (Proportional.finding,) * was_chosen


def test_an_outlier_is_named_by_its_values():
    data = Dataset(X, np.where(X[:, 0] == 8, 1000, DATA.y), DATA.features)
    outliers = verdict_on([scored("x1", 0)], HeavyTailed(), data).outliers
    assert list(outliers) == [7]
    text = describe_outliers(outliers, data, parse("x1 + x2"))
    assert text.startswith("1 outlier ") and "1000 where x1 = 8 and x2 = 1." in text


def test_a_long_list_of_outliers_is_cut_short():
    text = describe_outliers(range(12), DATA, parse("x1"))
    assert text.startswith("12 outliers ") and text.endswith("and others.")
    assert text.count("where") == 5
