"""Running a fit's searches in turn, on one clock and with one checkpoint."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import perf_counter

from semgp.estimators.checkpoints import Checkpoint, State
from semgp.methods.request import Found, Request
from semgp.methods.searching import search

Progress = Callable[[float, str], None]


def run_searches(
    requests: list[Request],
    overhead: float,
    checkpoint: Checkpoint | None,
    on_progress: Progress | None,
) -> list[Found]:
    """`overhead` is the part of `max_time` that the fit has used already, in seconds."""
    founds: list[Found] = []
    started, total = perf_counter(), requests[0].max_time
    for place, request in enumerate(requests):
        if founds and founds[-1].interrupted:  # the classes not reached keep their base rates
            founds.append(Found([(0.0,)], 0, "size", interrupted=True))
            continue
        if total is not None:
            budget = max(total - overhead, total / 2)
            share = budget / len(requests)
            owed = sum(len(each.front) for each in founds) * request.seconds_per_formula
            left = (budget - owed - (perf_counter() - started)) / (len(requests) - place)
            # Searches that overrun shorten the later ones, but compiling must not starve them.
            request = replace(request, max_time=left if left > share / 2 else share)
        if on_progress is not None:
            request = replace(request, on_progress=partial(_report, on_progress, place, requests))
        if checkpoint is not None:
            request = _resumable(request, place, checkpoint)
        founds.append(search(request))
        if checkpoint is not None and (founds[-1].state or not founds[-1].interrupted):
            checkpoint.keep(place, founds[-1].state)
    if checkpoint is not None and founds[-1].interrupted:
        checkpoint.write()
    elif checkpoint is not None:
        checkpoint.path.unlink(missing_ok=True)
    return founds


def _report(
    on_progress: Progress, place: int, requests: list[Request], share: float, text: str
) -> None:
    on_progress((place + share) / len(requests), text)


def _resumable(request: Request, place: int, checkpoint: Checkpoint) -> Request:
    def on_step(build_state: Callable[[], State]) -> None:
        if checkpoint.is_due:
            checkpoint.keep(place, build_state())
            checkpoint.write()

    if place < len(checkpoint.states) and checkpoint.states[place]:
        request = replace(request, state=checkpoint.states[place], extend=False)
    return replace(request, seed=checkpoint.seed, on_step=on_step)
