"""Faults that a user can act on. The command line shows each as one line."""


class NavqaError(Exception):
    """Stops the run."""

    exit_code = 1


class UsageError(NavqaError):
    """A wrong call or setting."""

    exit_code = 2


class RecordError(NavqaError):
    """Fails one record; the rest go on."""


def first_line(error: BaseException) -> str:
    """The gist of a library's exception, which is often a page long."""
    lines = str(error).strip().splitlines()
    return lines[0][:300] if lines else type(error).__name__
