"""The one entrance through which estimators search a table."""

from dataclasses import replace

import numpy as np

from semgp.engine.budget import check_max_time
from semgp.errors import SemgpError, unknown
from semgp.evaluation.losses import get_loss
from semgp.kernels.threads import thread_count
from semgp.methods.catalogue import METHODS
from semgp.methods.plain_search import method_for, plain_search
from semgp.methods.request import Found, Request
from semgp.programs.expression import features_of


def check(request: Request) -> None:
    """Raise for any setting that could not work, without searching."""
    check_max_time(request.max_time)
    thread_count(request.n_jobs)
    get_loss(request.loss)
    if isinstance(request.method, str) and request.method not in ("auto", *METHODS):
        raise unknown("method", request.method, ["auto", *METHODS])
    for start in request.starting_points:
        for feature in set(features_of(start)) - set(request.features):
            raise SemgpError(f"a starting formula uses {feature.column!r}, which is no predictor")
    method_for(_for_now(request))


def _for_now(request: Request) -> Request:
    if request.method != "auto":
        return request
    return replace(request, method="nsga2")


def search(request: Request) -> Found:
    check(request)
    if np.ptp(request.y) == 0:
        return Found([(float(request.y[0]),)], 0, "size")
    return plain_search(_for_now(request))
