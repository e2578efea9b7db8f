"""The code that a resident imports, and whether it has changed on disk since."""

import os
import sys
import time
from contextlib import suppress
from importlib import import_module

from beadlog.cli.deferred_imports import defer_slow_imports

COMMANDS = (
    *("blocked", "bookbag", "close", "comment", "comments", "create", "dep", "history", "label"),
    *("list", "note", "prime", "q", "ready", "search", "show", "status", "update"),
)
"""A worker imports any other command for itself."""
_IMPORTED_ON_USE = (
    *("cli.root", "cli.render.listing", "eventstore.transaction", "projections.bead_names"),
    *("projections.bookbag.artifacts", "projections.bookbag.service"),
    *("projections.integrations.judging", "projections.tracker.service"),
    *(f"projections.tracker.queries.{n}" for n in ("awaited", "listing", "ready", "statistics")),
    "projections.tracker.rules.lifecycle",
)
_CLOCK_TICK_NS = 20_000_000

Stamp = tuple[int, int, int] | None


class LoadedCode:
    def __init__(self) -> None:
        defer_slow_imports()
        for name in (*_IMPORTED_ON_USE, *(f"cli.commands.{name}" for name in COMMANDS)):
            import_module(f"beadlog.{name}")
        _prepare_decoders()
        _prepare_parsers()
        self._files = _module_files()
        # An installer changes a folder on the module path, or the interpreter.
        self._paths = [os.fsencode(path) for path in (*self._files, *sys.path, sys.executable)]
        self._stamps = list(map(_stamp, self._paths))

    def has_changed(self) -> bool:
        return list(map(_stamp, self._paths)) != self._stamps

    def was_written_since(self, start_ns: int) -> bool:
        """Then a stamp may be newer than the module that was imported."""
        span = range(start_ns - _CLOCK_TICK_NS, time.time_ns())
        return any(not stamp or stamp[0] in span for stamp in self._stamps[: len(self._files)])


def _prepare_decoders() -> None:
    """msgspec reads a class's annotations for its first decoder, and keeps them on the class."""
    from msgspec import Struct, msgpack

    shapes = Struct.__subclasses__()
    for shape in shapes:
        shapes += shape.__subclasses__()
        if shape.__module__.startswith("beadlog."):
            with suppress(NameError, TypeError):  # It is one that is never decoded.
                msgpack.Decoder(shape)


def _prepare_parsers() -> None:
    """Reading a command line, with nothing run, fills the caches of click and of Python."""
    from beadlog.cli.root import root

    with root.make_context("bd", [], resilient_parsing=True) as context:
        for name in COMMANDS:
            if command := root.get_command(context, name):
                command.make_context(name, [], context, resilient_parsing=True)


def _module_files() -> list[str]:
    """Those of beadlog and its libraries. The standard library changes with the interpreter."""
    return [
        path
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in sys.stdlib_module_names
        and (path := getattr(module, "__file__", None))
    ]


def _stamp(path: bytes) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_ino, status.st_size
