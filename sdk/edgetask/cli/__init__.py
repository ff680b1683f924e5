"""The `edgetask` command. Each subcommand is `command` in the module of its name."""

import atexit
import errno
import gc
import importlib
import warnings
from typing import Any

import click

from edgetask import __version__
from edgetask.cli.ending import ending_cleanly, interrupts
from edgetask.cli.model_options import as_flags
from edgetask.cli.output import explain, warn
from edgetask.errors import EdgeTaskError
from edgetask.options import near_matches

_COMMANDS = (
    "run",
    "inspect",
    "convert",
    "annotate",
    "ops",
    "ensemble",
    "eval",
    "dataset",
    "bench",
    "pull",
    "doctor",
)


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Python's search for cycles at exit would take longer than most models do.
        atexit.register(gc.freeze)
        with ending_cleanly():
            return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        # Imports make many objects and little garbage.
        gc.disable()
        try:
            command: click.Command = importlib.import_module(f"edgetask.cli.{cmd_name}").command
        except ImportError as error:
            problem = f"This installation is broken ({explain(error)}). Run: edgetask doctor"
            raise click.ClickException(problem) from None
        finally:
            gc.enable()
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}. {near_matches(args[0], _COMMANDS)}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: warn(as_flags(str(message)))
            try:
                return super().invoke(ctx)
            except Exception as error:
                # An interrupted import or library call may raise anything.
                interrupts.check()
                if not isinstance(error, EdgeTaskError | OSError | MemoryError):
                    raise
                # Click ends quietly when the reader of our output has gone, as `head` does.
                if isinstance(error, OSError) and error.errno == errno.EPIPE:
                    raise
                raise click.ClickException(as_flags(explain(error))) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="edgetask")
def main() -> None:
    """Run TFLite models on small devices, without TensorFlow.

    \b
    To begin, find the objects in a photo with a starter model:
      edgetask run ssd-mobilenet photo.jpg
    """
