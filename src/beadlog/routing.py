"""Sends each call of a client's services to the repository and the label that `bd` means."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from inspect import ismethod, signature
from operator import attrgetter
from typing import Any, Protocol, Self

from beadlog.eventstore.store import Store
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.values.arguments import listed

# The parameters that name issues. The first that a call gives decides.
_NAMING = ("id", "ids", "references", "first", "blocks", "closed_id", "parent")
_LISTINGS = {
    f"tracker.{name}" for name in ("list", "ready", "ready_count", "explain", "claim_ready")
}
_FOLLOW_THE_KEYS = {"tracker.create", "tracker.create_plan", *_LISTINGS}


class Router(Protocol):
    @property
    def tracker_store(self) -> Store[Any]: ...

    def home_of(self, *ids: str) -> Self: ...

    def home_of_new_work(self) -> Self: ...

    def with_directory_label(self, wanted: Filter) -> Filter: ...


class Routed:
    """Stands in for the service at `path` of a client, such as `workflows.gates`."""

    def __init__(self, client: Router, path: str, service: object) -> None:
        self._client = client
        self._path = path
        self._service = service

    def __getattr__(self, name: str) -> Any:
        member, path = getattr(self._service, name), f"{self._path}.{name}"
        if ismethod(member):
            return self._routing(path, member)
        return Routed(self._client, path, member) if self._path == "workflows" else member

    def _routing(self, path: str, method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def call(*args: Any, **keywords: Any) -> Any:
            given = signature(method).bind(*args, **keywords)
            # A transaction is in one repository, so the calls of a batch stay in it.
            is_joining = self._client.tracker_store.is_busy
            home = self._client if is_joining else self._home(path, given.arguments)
            if path in _LISTINGS:
                wanted = given.arguments.get("wanted") or Filter()
                given.arguments["wanted"] = home.with_directory_label(wanted)
            there = method if home is self._client else attrgetter(path)(home)
            return there(*given.args, **given.kwargs)

        return call

    def _home(self, path: str, given: dict[str, Any]) -> Router:
        for name, value in given.items():
            if name in (*_NAMING, "reasons") and isinstance(value, Iterable):
                given[name] = value if isinstance(value, str) else list(value)  # Read twice.
        # The `id` of a new issue is not that of one to look for.
        if ids := _named(given, _NAMING[1:] if path == "tracker.create" else _NAMING):
            return self._client.home_of(*ids)
        if path in _FOLLOW_THE_KEYS:
            return self._client.home_of_new_work()
        return self._client


def _named(given: Mapping[str, Any], names: Iterable[str]) -> list[str]:
    if isinstance(wanted := given.get("wanted"), Filter):
        given = {"ids": wanted.ids, "parent": wanted.parent}
    elif "reasons" in given:
        given = {"ids": [id for id, _ in given["reasons"]]}
    return listed(next((given[name] for name in names if given.get(name)), ()))
