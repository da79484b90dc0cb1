"""The list of commands, and how their failures are shown."""

import io
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from semgp import __version__
from semgp.cli.dynamics import dynamics
from semgp.cli.export import export
from semgp.cli.fit import fit
from semgp.cli.predict import predict
from semgp.cli.study import reproduce, study
from semgp.cli.terminal import INTERRUPTED, close_quietly, say
from semgp.errors import SemgpError

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (fit, dynamics, predict, export, study, reproduce):
    app.command()(command)


@app.callback(invoke_without_command=True)
def semgp(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Semantic genetic programming: short, readable formulas from a table."""
    if version or context.invoked_subcommand is None:
        print(f"semgp {__version__}" if version else context.get_help())
        raise typer.Exit()


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # names may be in any script, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return app(arguments, "semgp", standalone_mode=False, obj=arguments) or 0
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except typer.TyperException as error:
        say(f"error: {error.format_message()}")
        return 2
    except SemgpError as error:
        say(f"error: {error}")
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except MemoryError:
        say("error: out of memory")
    finally:
        close_quietly()
    return 1


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    say(f"warning: {message}")
