"""Notes and progress for the user, kept apart from a command's output."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import monotonic

from semgp.expressions.syntax import visible

INTERRUPTED = 130  # the exit status that shells give to Ctrl-C
_SECONDS_BETWEEN_LINES = 5


def say(text: str) -> None:
    """On one line, and with no control character from a file able to steer the terminal."""
    with suppress(BrokenPipeError):  # the work goes on, though nobody is reading
        print(visible(text), file=sys.stderr)


def close_quietly() -> None:
    """Keep Python from reporting, as it exits, that a pipe was closed early, as by `head`."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def show_progress(doing: str) -> Iterator[Callable[[float, str], None]]:
    """A function to call with the share that is done and a line of text.

    It draws a bar in a terminal, and writes a line every few seconds to a log.
    """
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    detail = TextColumn("{task.description}", markup=False)
    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), detail
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task, next_line_at = bar.add_task("", total=1.0), 0.0

        def on_progress(share: float, text: str) -> None:
            nonlocal next_line_at
            if console.is_terminal:
                bar.update(task, completed=share, description=visible(text))
            elif monotonic() >= next_line_at:
                next_line_at = monotonic() + _SECONDS_BETWEEN_LINES
                say(f"{doing}, {share:.0%} done: {text}")

        yield on_progress
