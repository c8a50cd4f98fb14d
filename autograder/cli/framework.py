"""Extensions of Click: help sections, `--verbose`, and options that take several values."""

import itertools
import logging
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)

_package_logger = logging.getLogger("autograder")


def configure_logging() -> None:
    """Send the package's warnings to standard error. `--verbose` adds its debug messages."""
    _package_logger.handlers = [logging.StreamHandler()]
    _package_logger.setLevel(logging.WARNING)
    _package_logger.propagate = False


def _make_verbose_option() -> click.Option:
    def enable_debug_logging(_context: click.Context, _option: Any, is_set: bool) -> None:
        if is_set:
            _package_logger.setLevel(logging.DEBUG)

    return click.Option(
        ["-v", "--verbose"],
        is_flag=True,
        expose_value=False,
        callback=enable_debug_logging,
        help="Log debug messages, such as an error's traceback.",
    )


class Command(click.Command):
    """A command that accepts `--verbose`, and `--option A B` for an option with `multiple=True`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(_make_verbose_option())

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Rewrite `--option A B` as `--option A --option B`, the form that Click parses."""
        list_options = {name for param in self.params if param.multiple for name in param.opts}
        rewritten, list_option = args[:1], None
        for previous, argument in itertools.pairwise(args):
            if argument.startswith("-"):
                list_option = None
            elif previous in list_options:
                list_option = previous
            elif list_option:
                rewritten.append(list_option)
            rewritten.append(argument)
        return super().parse_args(ctx, rewritten)


class CommandSection(click.Group):
    """The commands under one heading of `--help`, which is the group's name."""

    command_class = Command


class Application(click.CommandCollection):
    """The top-level command, whose `sources` are `CommandSection`s."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(params=[_make_verbose_option()], **kwargs)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands by section, in the order of their definition."""
        for section in self.sources:
            with formatter.section(str(section.name)):
                commands = section.commands.items()
                formatter.write_dl([(name, c.get_short_help_str(80)) for name, c in commands])


def make_assignment_argument(required: bool = True) -> Any:
    """Return the ASSIGNMENT argument. It also accepts a path, as shell completion gives."""
    return click.argument(
        "name",
        metavar="ASSIGNMENT" if required else "[ASSIGNMENT]",
        required=required,
        callback=lambda _context, _argument, value: value and (Path(value).name or value),
    )
