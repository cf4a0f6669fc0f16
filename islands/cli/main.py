"""The `islands` command, and how its errors reach the user."""

import gc
import os
import sys

import click

import islands
from islands.cli import catalogue, executing, fitting, searching, using, viewing
from islands.cli.printing import tolerate_any_encoding
from islands.outputs.terminal.summary import printable
from islands_engine.errors import InputError, unknown

FAILURE, BAD_INPUT = 1, 2
_SELDOM = 100_000


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(islands.__version__, prog_name="islands")
def commands() -> None:
    """Evolve programs from examples. Try `islands run cubic`."""


for command in (
    searching.run,
    searching.resume,
    viewing.status,
    viewing.watch,
    viewing.stop,
    viewing.show,
    using.predict,
    using.export,
    using.report,
    fitting.fit,
    executing.execute,
    catalogue.problems,
    catalogue.settings,
):
    commands.add_command(command)


def main() -> None:
    # Nothing here uses BLAS threads, and starting them slows every command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_SELDOM)  # importing and compiling make many objects and little garbage
    tolerate_any_encoding()
    try:
        sys.exit(commands.main(prog_name="islands", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.UsageError as error:
        _fail(_usage_message(error), BAD_INPUT)
    except InputError as error:
        _fail(str(error), BAD_INPUT)
    except click.Abort as abort:  # click raises this for an EOFError as well as for Ctrl-C
        if not isinstance(abort.__cause__, EOFError):
            raise KeyboardInterrupt from None
        _fail(f"data ended early: {abort.__cause__}".removesuffix(": "), FAILURE)
    except (OSError, RuntimeError, MemoryError) as error:
        _fail(str(error) or type(error).__name__, FAILURE)
    finally:
        gc.freeze()  # or Python would look through them all again as it ends


def _usage_message(error: click.UsageError) -> str:
    if isinstance(error, click.NoSuchOption) and error.ctx:
        options = [name for parameter in error.ctx.command.params for name in parameter.opts]
        return str(unknown("option", error.option_name, [o for o in options if o.startswith("--")]))
    if isinstance(error, click.NoSuchCommand):
        return str(unknown("command", error.command_name, commands.commands))
    return error.format_message()


def _fail(message: str, status: int) -> None:
    click.echo(f"islands: {printable(message)}", err=True)
    sys.exit(status)
