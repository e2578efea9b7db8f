"""The entry point, and the one place where an error becomes a message and an exit code."""

# A warm call ends in `main`, so nothing is imported up here that Python has not loaded anyway.
import gc
import os
import sys

from beadlog.cli import warm

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from beadlog.cli.app import App
    from beadlog.eventstore.errors import Failure

INTERRUPTED = 130
PIPE_CLOSED = 141
_PARTLY_STORED = "something was stored before this, so see `bd log` before you repeat the command"


def main() -> None:
    # A command lives for milliseconds: collecting cycles and tearing down would be a fifth of it.
    gc.disable()
    if instruction := os.environ.get("_BD_COMPLETE"):
        from beadlog.cli.help.completion import complete

        _write_utf8()
        sys.exit(complete(instruction))
    if sys.platform == "linux" and warm.is_wanted():
        from beadlog.cli.warm.caller import hand_over

        try:
            hand_over()
        except KeyboardInterrupt:
            os._exit(INTERRUPTED)
    from beadlog.cli.deferred_imports import defer_slow_imports

    defer_slow_imports()
    os._exit(run_own_arguments())


def run_own_arguments() -> int:
    """Cold and warm calls are the same from here on."""
    _write_utf8()
    return run(sys.argv[1:])


def _write_utf8() -> None:
    for stream, errors in ((sys.stdout, "replace"), (sys.stderr, "backslashreplace")):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors=errors)


def run(arguments: "Sequence[str]") -> int:
    """Run one command in this process and give its exit code."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # It was closed, as by `<&-`.
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8", errors="replace"))  # noqa: SIM115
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
    except BrokenPipeError:
        raise
    except Exception as error:
        failure = _explained(error, app)
        if app.output.outlets.has_stored and failure is not error:
            failure.hint = f"{_PARTLY_STORED}; {failure.hint}"
        app.output.failure(failure)
        return failure.exit_code
    return 0


def _explained(error: Exception, app: "App") -> "Failure":
    from beadlog.eventstore.errors import Failure, Refusal, named_cause
    from beadlog.projections.project.write_guard import ReadOnly

    if isinstance(error, ReadOnly):
        if app.flags.get("from"):
            from beadlog.cli.flags.source import not_writable

            return not_writable(app.command_name)
        if app.flags.get("at"):
            return Refusal("the past cannot be changed", hint="leave out --at to write")
        return ReadOnly(app.command_name)
    if isinstance(error, FileNotFoundError) and not _is_folder_there():
        hint = "change to a folder that exists, or name one with -C"
        return Refusal("the current folder has been removed", hint=hint)
    if cause := named_cause(error):
        return cause
    if os.environ.get("BD_DEBUG"):
        raise error
    hint = "this is a bug in beadlog; BD_DEBUG=1 shows where, and `bd verify` checks the store"
    return Failure(f"unexpected {type(error).__name__}: {error}", hint=hint)


def _is_folder_there() -> bool:
    try:
        return bool(os.getcwd())
    except FileNotFoundError:
        return False
