"""beadlog: a drop-in `bd` on a hash-chained, append-only log.

`beadlog.open`, `beadlog.init` and `beadlog.read` give a `Client`. Since `bd` loads this file, each
name is imported when it is first used.
"""

import sys

TYPE_CHECKING = False  # Importing `typing` would take as long as the rest of a warm call.
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    from beadlog.client import Client
    from beadlog.eventstore.errors import Damage, Failure, Refusal
    from beadlog.eventstore.release import VERSION as __version__  # noqa: N811
    from beadlog.projections.tracker.board import NotFound
    from beadlog.projections.tracker.filters import Filter
    from beadlog.projections.tracker.shapes import Issue
    from beadlog.projections.workspace import Workspace
    from beadlog.source import Source

    open = Client.open
    init = Client.init
    read = Source.read
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module
        from operator import attrgetter

        module, _, path = _HOMES[name].partition(":")
        return attrgetter(path)(import_module(f"{__name__}.{module}"))

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Client",
    "Damage",
    "Failure",
    "Filter",
    "Issue",
    "NotFound",
    "Refusal",
    "Workspace",
    "__version__",
    "init",
    "open",
    "read",
]
_HOMES = {
    "open": "client:Client.open",
    "init": "client:Client.init",
    "read": "source:Source.read",
    "Client": "client:Client",
    "Workspace": "projections.workspace:Workspace",
    "Filter": "projections.tracker.filters:Filter",
    "Issue": "projections.tracker.shapes:Issue",
    "Failure": "eventstore.errors:Failure",
    "Refusal": "eventstore.errors:Refusal",
    "NotFound": "projections.tracker.board:NotFound",
    "Damage": "eventstore.errors:Damage",
    "__version__": "eventstore.release:VERSION",
}

# Modules that a release documented under another name.
_MOVED = {
    "projections.configuring": "projections.setup.config",
    "projections.discovery": "projections.project.discovery",
    "projections.editor_setup": "projections.integrations.editors",
    "projections.event_hooks": "projections.integrations.event_hooks",
    "projections.git_hooks": "projections.integrations.git_hooks",
    "projections.priming": "projections.integrations.prime",
    "sync.auditing": "sync.maintenance.verify",
    "sync.bookbag_files": "sync.files.bookbag",
    "sync.bootstrap": "sync.maintenance.bootstrap",
    "sync.confirming": "sync.confirmed.tracker",
    "sync.doctor": "sync.maintenance.doctor",
    "sync.exporting": "sync.files.bd_export",
    "sync.hydration": "sync.files.repo_copies",
    "sync.importing": "sync.files.bd_import",
    "sync.onboarding": "sync.maintenance.init",
    "sync.orphans": "sync.maintenance.orphans",
    "sync.redacting": "sync.maintenance.redact",
    "sync.repair": "sync.maintenance.repair",
    "sync.server": "sync.confirmed.server",
    "sync.signing": "sync.maintenance.signing",
}


class _Forwarder:
    """Gives the very same module under its former name."""

    def find_spec(self, name: str, path: object, target: object = None) -> "ModuleSpec | None":
        package, _, rest = name.partition(".")
        if package != __name__ or rest not in _MOVED:
            return None
        from importlib.machinery import ModuleSpec

        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: "ModuleSpec") -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        from importlib import import_module

        present = _MOVED[module.__name__.partition(".")[2]]
        sys.modules[module.__name__] = import_module(f"{__name__}.{present}")


sys.meta_path.append(_Forwarder())
