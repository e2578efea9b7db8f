"""A program that was written against a release keeps working: its imports, calls and flags."""

import json
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import pytest

from beadlog.cli.pflag import GLOBAL_SWITCHES, GLOBAL_VALUES
from tests.release.surface import command_at, flags, parameters

RELEASED = json.loads((Path(__file__).parents[1] / "fixtures/surface-ed06cca.json").read_text())
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def breaks(released, present):
    """Why a call that suited the released parameters might not suit the present ones."""
    now = {name: (kind, default) for name, kind, default in present}
    before, after = ([p[0] for p in each if p[1] in POSITIONAL] for each in (released, present))
    found = [] if after[: len(before)] == before else [f"the order is {after}, and was {before}"]
    for name, kind, default in released:
        if name not in now:
            found.append(f"{name} is gone")
        elif now[name][0] not in (kind, "POSITIONAL_OR_KEYWORD"):
            found.append(f"{name} is now {now[name][0]}")
        elif default not in ("required", now[name][1]):
            found.append(f"the default of {name} is now {now[name][1]}")
    known = {name for name, _, _ in released}
    added = [name for name, _, default in present if default == "required" and name not in known]
    return found + [f"{name} is new and required" for name in added]


@pytest.mark.parametrize(
    ("changed", "is_broken"),
    [
        (lambda a, b=1, *, c=2, d=3: None, False),
        (lambda a=0, b=1, c=2: None, False),
        (lambda b, a=1, *, c=2: None, True),
        (lambda a, b=1: None, True),
        (lambda a, b=5, *, c=2: None, True),
        (lambda a, *, b=1, c=2: None, True),
        (lambda a, b=1, *, c=2, d: None, True),
    ],
)
def test_the_comparison_tells_a_break_from_an_addition(changed, is_broken):
    assert bool(breaks(parameters(lambda a, b=1, *, c=2: None), parameters(changed))) == is_broken


def test_every_documented_name_is_imported_and_called_as_it_was():
    def present(path):
        module, name = path.split(":")
        return parameters(getattr(import_module(module), name))

    found = {path: breaks(old, present(path)) for path, old in RELEASED["names"].items()}

    assert {path: why for path, why in found.items() if why} == {}


def test_every_documented_method_is_called_as_it_was(bd):
    with bd.open() as workspace:
        found = {
            path: breaks(old, parameters(attrgetter(path)(workspace)))
            for path, old in RELEASED["methods"].items()
        }

    assert {path: why for path, why in found.items() if why} == {}


def test_every_command_takes_the_flags_that_it_took():
    for path, released in RELEASED["commands"].items():
        assert (command := command_at(path)), f"bd {path} is gone"
        assert released.items() - flags(command).items() == set(), f"bd {path}"


def test_the_global_flags_stay():
    switches = """--json -q --quiet -v --verbose --readonly --sandbox --no-color --global
        --ignore-schema-skew --allow-stale --no-daemon --no-auto-flush --no-auto-import"""
    valued = "--actor --db -C --directory --format --at --database --dolt-auto-commit"

    assert set(switches.split()) <= set(GLOBAL_SWITCHES)
    assert set(valued.split()) <= set(GLOBAL_VALUES)
