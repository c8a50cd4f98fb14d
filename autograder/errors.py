"""The error that the command line prints without a traceback."""


class UserError(Exception):
    """An error that the user can correct. The message names the cause and the fix."""
