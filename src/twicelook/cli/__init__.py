"""The command line: parse, call, present. Commands import their engines only when they run."""

import io
import os
import sys
import traceback

import typer

from twicelook import __version__
from twicelook.cli.bench import bench
from twicelook.cli.catalog import catalog, train
from twicelook.cli.check import CheckCommand, check
from twicelook.cli.convert import convert_command
from twicelook.cli.demo import demo
from twicelook.cli.detect import detect
from twicelook.cli.eval import eval_command
from twicelook.cli.markets import markets, models
from twicelook.cli.terminal import warn
from twicelook.cli.verify import verify_command
from twicelook.cli.video import video
from twicelook.cli.watch import watch
from twicelook.cli.workspace import import_command, publish, runs, serve, token
from twicelook.core.errors import TwicelookError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (demo, check, markets, models, train, detect, video, watch, serve, runs, publish):
    app.command(cls=CheckCommand if command is check else None)(command)
app.add_typer(catalog, name="catalog")
app.command("import")(import_command)
app.add_typer(token, name="token")
app.add_typer(bench, name="bench")
app.command("eval")(eval_command)
app.command("verify")(verify_command)
app.command("convert")(convert_command)


@app.callback(invoke_without_command=True)
def twicelook(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    """Retail vision that checks its own work."""
    if version:
        print(__version__)
        raise typer.Exit


def main() -> None:
    """Run a command; an error that the user can act on ends in one message and its exit code."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads spin, and take the networks' cores
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a SKU may hold what the terminal's encoding lacks
    try:
        app()
    except TwicelookError as error:
        warn(f"twicelook: {error}")
        sys.exit(error.exit_code)
    except OSError as error:
        warn(f"twicelook: {error.filename or 'A file'} cannot be used: {error.strerror or error}.")
        sys.exit(TwicelookError.exit_code)
    except MemoryError as error:
        traceback.clear_frames(error.__traceback__)
        warn("twicelook: There is not enough memory for an input this large.")
        sys.exit(TwicelookError.exit_code)
