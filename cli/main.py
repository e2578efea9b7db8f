"""The entry point, and the one place where an error becomes a message and an exit code."""

import gc
import os
import sys
from collections.abc import Sequence

INTERRUPTED = 130
PIPE_CLOSED = 141


def main() -> None:
    # A command lives for milliseconds: collecting cycles and tearing down would be a fifth of it.
    gc.disable()
    for stream, errors in ((sys.stdout, "replace"), (sys.stderr, "backslashreplace")):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors=errors)
    os._exit(run(sys.argv[1:]))


def run(arguments: Sequence[str]) -> int:
    """Run one command in this process and give its exit code."""
    try:
        return _run(list(arguments))
    except BrokenPipeError:
        return PIPE_CLOSED
    except KeyboardInterrupt:
        return INTERRUPTED


def _run(arguments: list[str]) -> int:
    import click

    from beadlog.cli.app import App
    from beadlog.cli.root import root
    from beadlog.eventstore.errors import Failure, StorageFailure

    app = App()
    try:
        try:
            with root.make_context("bd", arguments, obj=app) as context:
                root.invoke(context)
        finally:
            app.close()
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.ClickException as error:
        app.output.usage_error(error)
        return 1
    except Failure as failure:
        app.output.failure(failure)
        return failure.exit_code
    except (BrokenPipeError, KeyboardInterrupt):
        raise
    except OSError as error:
        app.output.failure(StorageFailure("go on", error))
        return 1
    except Exception as error:
        if os.environ.get("BD_DEBUG"):
            raise
        hint = "this is a bug in beadlog; BD_DEBUG=1 shows where, and `bd verify` checks the store"
        app.output.failure(Failure(f"unexpected {type(error).__name__}: {error}", hint=hint))
        return 1
    return 0
