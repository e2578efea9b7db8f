"""Flags that several `bd bookbag` commands share."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import click

from beadlog.cli.needs import ID
from beadlog.eventstore.errors import Refusal
from beadlog.projections.bookbag.values import tracker_field
from beadlog.projections.values import jsontext

Run = Callable[..., None]
_TRACKER_FLAGS = ("status", "assignee", "priority", "deps", "labels", "parent")


def repo(run: Run) -> Run:
    return click.option(
        "--repo",
        "--namespace",
        "repo",
        metavar="OWNER/REPO",
        help="The namespace, if it is not the global one.",
    )(run)


def submission(help: str) -> Callable[[Run], Run]:
    return click.option("--submission", metavar="HASH", help=help)


def writing(run: Run) -> Run:
    """What every writing command takes: the id, `--repo`, `--set`, and no tracker field."""
    hidden: dict[str, Any] = {"hidden": True, "expose_value": False, "callback": _refuse}
    for name in _TRACKER_FLAGS:
        run = click.option(f"--{name}", **hidden)(run)
    run = click.option("--claim", is_flag=True, **hidden)(run)
    run = click.option(
        "--set",
        "extra",
        multiple=True,
        callback=_pairs,
        metavar="KEY=VALUE",
        help="A further key of the record; the value is JSON, or else text. Repeatable.",
    )(run)
    return click.argument("id", type=ID)(repo(click.pass_obj(run)))


def seconds(context: click.Context, option: click.Parameter, given: str) -> float:
    from beadlog.projections.values.durations import parse_duration_ns

    with suppress(ValueError):
        if float(given) >= 0:  # Also `inf`, to wait for ever.
            return float(given)
    return parse_duration_ns(given, option.opts[0]) / 1e9


def _refuse(context: click.Context, option: click.Parameter, given: object) -> None:
    if given is not None and given is not False:
        raise tracker_field(option.name or "")


def _pairs(context: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, Any]:
    pairs = [pair.partition("=") for pair in given]
    for name, equals, _ in pairs:
        if not name or not equals:
            raise Refusal(f"invalid --set {name[:60]!r}", hint="write it as KEY=VALUE")
    if not pairs:
        return {}
    from beadlog.cli.flags.inputs import by_key

    texts = by_key([(name, value) for name, _, value in pairs], "--set")
    return {name: jsontext.load(text) for name, text in texts.items()}
