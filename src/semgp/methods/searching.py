"""The one entrance through which estimators search a table."""

import numpy as np

from semgp.engine.budget import check_max_time
from semgp.errors import SemgpError
from semgp.evaluation.losses import get_loss
from semgp.expressions.expression import features_of
from semgp.jit.threads import thread_count
from semgp.methods.auto.portfolio import auto_search
from semgp.methods.auto.settings import MAX_SIZES, Auto
from semgp.methods.plain_search import method_for, plain_search
from semgp.methods.request import Found, Request
from semgp.methods.units import Dimensionless


def check(request: Request) -> None:
    """Raise for any setting that could not work, without searching."""
    check_max_time(request.max_time)
    thread_count(request.n_jobs)
    get_loss(request.loss)
    method, limit = request.resolved_method(), request.max_size
    if isinstance(method, Auto):
        limit = method.max_size or MAX_SIZES[request.task]
    else:
        method_for(request)
    for start in request.starting_points:
        if limit is not None and len(start) > limit:
            raise SemgpError(f"a starting formula has {len(start)} nodes, and max_size is {limit}")
        for feature in set(features_of(start)) - set(request.features):
            raise SemgpError(f"a starting formula uses {feature.column!r}, which is no predictor")
    if request.units or request.target_unit:
        Dimensionless(request)


def search(request: Request) -> Found:
    check(request)
    if request.units or request.target_unit:
        return Dimensionless(request).search(_search)
    return _search(request)


def _search(request: Request) -> Found:
    if np.ptp(request.y) == 0:
        return Found([(float(request.y[0]),)], 0, "size")
    return (auto_search if isinstance(request.resolved_method(), Auto) else plain_search)(request)
