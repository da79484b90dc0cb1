"""Lines for the user, kept apart from a command's output."""

import sys

from semgp.expressions.syntax import visible

INTERRUPTED = 130  # the exit status that shells give to Ctrl-C


def say(text: str) -> None:
    """On one line, and with no control character from a file able to steer the terminal."""
    print(visible(text), file=sys.stderr)
