"""Rules that hold for every documented function, which is found by its signature."""

import inspect
import re
from contextlib import suppress
from importlib import import_module
from operator import attrgetter

import pytest

import beadlog
from beadlog.projections.audit.log import LogFilter
from beadlog.projections.conflicts import Conflicts
from beadlog.sync.bundle import create_bundle
from beadlog.sync.local_clone import Neighbour
from tests.release.documented import METHODS, MODULES

LIST_OF_STRINGS = re.compile(r"(Iterable|Sequence|Collection|list)\[str\]( \| None)?$")


class Word(str):
    def __iter__(self):
        pytest.fail(f"{self!r} was read as its letters")

    def __contains__(self, part):
        if part and part.isalpha():
            pytest.fail(f"{self!r} was searched for {part!r} as if it were a list")
        return super().__contains__(part)


def public(holder):
    return {name: value for name, value in inspect.getmembers(holder) if name[0] != "_"}


def functions(client):
    for module_name, names in MODULES.items():
        module = import_module(f"beadlog.{module_name}")
        for name, value in public(module).items():
            is_own = inspect.isfunction(value) and value.__module__ == module.__name__
            if is_own and (names == "*" or name in names.split()):
                yield f"{module_name}.{name}", value
    with beadlog.Workspace.open(client.location.start) as workspace:
        services = {path: attrgetter(path)(workspace) for path in METHODS if path}
        for path, service in (
            services | {"client": client, "conflicts": Conflicts(client.tracker, client.bookbag)}
        ).items():
            for name, value in public(type(service)).items():
                # What a client inherits from the stores beneath it is not documented.
                if inspect.isfunction(value) and not value.__qualname__.startswith("Stores."):
                    yield f"{path}.{name}", getattr(service, name)


def calls(client, folder, is_wanted):
    """Each wanted parameter of each function, and a call that gives it a value."""
    required = {
        "tracker": client.tracker,
        "id": "t-1",
        "path": folder / "all.bundle",
        "mailbox": Neighbour(str(folder), "empty"),
        "wanted": LogFilter(),
        "name": "peer",
        "url": str(folder),
        "text": "status=open",
        "call": str,
    }
    for name, function in functions(client):
        parameters = inspect.signature(function).parameters.values()
        given = {p.name: required.get(p.name, "x") for p in parameters if is_required(p)}
        given |= {
            p.name: client
            for p in parameters
            if is_required(p) and "Workspace" in str(p.annotation)
        }
        for parameter in filter(is_wanted, parameters):
            yield f"{name}({parameter.name})", function, given, parameter.name


def is_required(parameter):
    is_variadic = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    return parameter.default is parameter.empty and not is_variadic


def run(function, arguments):
    result = function(**arguments)
    if inspect.isgenerator(result):
        next(result, None)


@pytest.fixture
def client(bd, tmp_path):
    bd.run("create", "One", "--id", "t-1")
    with bd.open() as workspace:
        create_bundle(workspace, tmp_path / "all.bundle")
        start = workspace.location.start
    with beadlog.open(start) as opened:
        yield opened


def test_a_string_given_for_a_list_is_never_read_as_its_letters(client, tmp_path):
    read = set()

    class Watched(list):
        def __iter__(self):
            read.add(name)
            return super().__iter__()

    def is_list(parameter):
        return LIST_OF_STRINGS.search(str(parameter.annotation))

    names = set()
    for name, function, given, parameter in calls(client, tmp_path, is_list):
        names.add(name)
        for value in (Word("nothing"), Watched(["nothing"])):
            with suppress(beadlog.Failure):
                run(function, given | {parameter: value})

    assert len(names) > 20
    assert names - read == set(), "these calls failed before they came to the list"


def test_a_negative_limit_is_refused(client, tmp_path):
    answers = {}
    for name, function, given, _ in calls(client, tmp_path, lambda each: each.name == "limit"):
        try:
            answers[name] = run(function, given | {"limit": -1})
        except beadlog.Refusal as refusal:
            answers[name] = refusal.message

    assert len(answers) > 10
    assert answers == dict.fromkeys(answers, "invalid limit -1")


@pytest.mark.parametrize("kind", [beadlog.Filter, LogFilter])
def test_a_string_in_a_filter_is_a_list_of_one(kind):
    fields = inspect.signature(kind).parameters.values()
    names = [field.name for field in fields if LIST_OF_STRINGS.search(str(field.annotation))]

    assert names
    for name in names:
        assert getattr(kind(**{name: "word"}), name) == ("word",)
