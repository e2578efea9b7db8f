"""docs/python-api.md names only what exists, and leaves out no command and no released name."""

import inspect
import re
from operator import attrgetter
from pkgutil import resolve_name

import click
import pytest

import beadlog
from beadlog.cli.root import root
from tests.release.documented import METHODS, MODULES
from tests.test_doc_examples import ROOT, examples, furnish

PAGE = ROOT / "docs/python-api.md"
TEXT = PAGE.read_text("utf-8")


def quoted(text):
    return re.findall("`(.*?)`", text)


def rows():
    """The object or module, the calls and the commands of each row of the tables of calls."""
    for table in re.findall(r"(?m)^\| In \| Call \|.*\n.*\n((?:\|.*\n)+)", TEXT):
        owner = None
        for line in table.splitlines():
            first, calls, commands = map(quoted, line.split("|")[1:4])
            owner = first[0] if first else owner
            yield owner, calls, commands


@pytest.fixture
def find(bd):
    with beadlog.open(bd.path) as project:

        def found(name):
            start, _, rest = name.partition(".")
            return attrgetter(rest)(project) if start == "project" else resolve_name(name)

        yield found


def test_every_call_exists_and_takes_the_arguments_shown(find):
    for owner, calls, _ in rows():
        for call in calls:
            name, _, shown = call.removesuffix(")").partition("(")
            member = find(f"{owner}.{name}")
            if not shown:
                continue
            real = [each for each in inspect.signature(member).parameters if each != "self"]
            for place, argument in enumerate(shown.split(", ")):
                if argument.endswith("="):
                    assert argument[:-1] in real, call
                else:
                    spellings = ("workspace", "source") if argument == "project" else (argument,)
                    assert real[place] in spellings, call


def test_every_dotted_name_in_the_text_exists(find):
    names = set(re.findall(r"`((?:beadlog|project)(?:\.\w+)+)", TEXT))

    assert len(names) > 50 and all(find(name) is not None for name in names)


def test_every_command_has_its_call():
    commands = {words.split()[0] for _, _, last in rows() for words in last}

    assert set(root.list_commands(click.Context(root))) - commands == {"help", "completion", "warm"}


def test_every_released_name_is_on_the_page():
    present = dict(re.findall(r"(?m)^\| `beadlog\.(\S+)` \| `beadlog\.(\S+)` \|$", TEXT))
    listed = {f"{owner}.{call.partition('(')[0]}" for owner, calls, _ in rows() for call in calls}

    assert present == beadlog._MOVED
    for module, names in MODULES.items():
        path = f"beadlog.{present.get(module, module)}"
        assert f"`{path}`" in TEXT
        assert {f"{path}.{name}" for name in names.split() if name != "*"} <= listed
    for service, names in METHODS.items():
        path = f"project.{service}" if service else "beadlog.Workspace"
        assert {f"{path}.{name}" for name in names.split()} <= listed


def test_the_example_of_an_export_writes_what_the_command_does(team, monkeypatch):
    project = furnish(team)
    monkeypatch.chdir(project.path)

    exec(next(code for code in examples(PAGE, "python") if "backup.jsonl" in code), {})

    backup = (project.path / "backup.jsonl").read_text("utf-8")
    assert backup == project.run("export", "--all") and backup.count("\n") == 3
