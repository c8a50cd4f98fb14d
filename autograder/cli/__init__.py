"""The `rnn-course` command: argument parsing and printing, with one module per kind of user.

To add a command, decorate a function with `@commands.command()` in one of those modules. They
import other packages lazily, so that `--help` is fast and students need no instructor's packages.
"""

import logging
import sys
import traceback

import click

from autograder.cli import author, instructor, lms, student
from autograder.cli.framework import Application, configure_logging
from autograder.cli.output import configure_stdout, print_error
from autograder.errors import UserError

EXIT_INTERNAL_ERROR = 70  # EX_SOFTWARE in sysexits.h
EXIT_INTERRUPTED = 130

logger = logging.getLogger(__name__)

application = Application(
    sources=[student.commands, instructor.commands, lms.commands, author.commands],
    help="Learn, teach and grade recurrent networks.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
click.version_option(package_name="rnn-course", message="%(prog)s %(version)s")(application)


def main() -> int:
    """Run the command in `sys.argv`, and return its exit status."""
    configure_stdout()
    configure_logging()
    # jsonschema would spend a second building this optional package's IRI grammar, which no
    # notebook schema uses. None makes its import fail, which jsonschema tolerates.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    try:
        return application.main(prog_name="rnn-course", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        print_error("interrupted. Run the command again to finish.")
        return EXIT_INTERRUPTED
    except Exception as error:
        logger.debug("The command failed.", exc_info=True)
        return _report_error(error)


def _report_error(error: Exception) -> int:
    """Print `error` without its traceback, and return the exit status."""
    if isinstance(error, UserError | OSError):
        print_error(str(error))
    elif isinstance(error, ModuleNotFoundError):
        print_error(f'{error}. Instructors\' commands need the extra: pip install ".[teach]"')
    else:
        summary = traceback.format_exception_only(error)[-1].strip()
        print_error(f"internal error: {summary}. Run the command with --verbose for the traceback.")
        return EXIT_INTERNAL_ERROR
    return 1
