"""What follows a stored write cannot undo it, and so must not make it look as if it failed.

A caller that is told of a failure tries again, and would then write twice.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from beadlog.eventstore.errors import named_cause


@contextmanager
def aftermath(step: str, warn: Callable[[str], None]) -> Iterator[None]:
    """Any error in the block ends only the block, with a warning."""
    try:
        yield
    except Exception as error:
        warn(f"the change is stored, but {step} failed: {_cause_of(error)}")


def _cause_of(error: Exception) -> str:
    cause = named_cause(error)
    if cause is None or isinstance(error, OSError):
        return f"{type(error).__name__}: {error}"
    return f"{cause.message}; {cause.hint}" if cause.hint else cause.message
