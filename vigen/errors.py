"""The errors that users see as one message, without a traceback."""


class VigenError(Exception):
    """A failure whose message names the cause and the fix."""

    exit_status = 1


class InputError(VigenError, ValueError):
    """A flag, name or file that cannot be used as given."""

    exit_status = 2


class UnknownName(InputError):
    """A name that matches no valid one. `nearest` is the closest spelling, if any is near."""

    nearest: str | None = None


class RunError(VigenError, RuntimeError):
    """A run that failed or is incomplete, although its input was valid."""
