"""`bd create`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final, Unpack

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.fields import field_flags, given_fields, inline_description
from beadlog.cli.flags.inputs import at_most_one
from beadlog.cli.needs import ID, ISSUE, means_empty, needs
from beadlog.cli.render.issue_line import titled
from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.vocabulary import WISP_TYPES

if TYPE_CHECKING:
    from beadlog.cli.flags.shapes import FieldFlags
    from beadlog.projections.tracker.shapes import Issue

    class CreateFlags(FieldFlags):
        labels: list[str]
        depends_on: list[str]
        id: str | None
        prefix: str | None
        parent: str | None
        waits_for: str | None
        waits_for_gate: str | None
        wisp_type: str | None
        mol_type: str | None
        skills: str | None
        context: str | None
        event_kind: str | None
        actor: str | None
        target: str | None
        payload: str | None
        force: bool
        no_inherit_labels: bool
        ephemeral: bool
        no_history: bool
        storage_class: str | None
        allow_empty_description: bool


_LIST: dict[str, Any] = {"multiple": True, "callback": parsing.comma_list, "metavar": "A,B"}
_PASSED_ON: Final = (
    "id",
    "force",
    "parent",
    "labels",
    "depends_on",
    "waits_for",
    "waits_for_gate",
    "ephemeral",
    "prefix",
    "no_history",
    "storage_class",
    "wisp_type",
    "mol_type",
    "event_kind",
    "actor",
    "target",
    "payload",
)


@parsing.command("create")
@click.argument("words", metavar="[TITLE]", required=False)
@click.option("--title", help="The title, instead of the argument.")
@field_flags
@click.option("-l", "--labels", "--label", **_LIST, help="Labels.")
@click.option("--id", type=ID, help="Choose the id.")
@click.option("--prefix", hidden=True)
@click.option("--force", is_flag=True, help="Allow an id with another prefix.")
@click.option("--parent", type=ISSUE, help="Make it a child of this issue.")
@click.option("--no-inherit-labels", is_flag=True, help="Leave out the parent's labels.")
@click.option(
    "--deps", "depends_on", type=ID, **_LIST, help="ID, TYPE:ID, or blocks:ID (reversed)."
)
@click.option("--waits-for", metavar="ID", help="Wait for that issue's children.")
@click.option("--waits-for-gate", help="all-children (the default) or any-children.")
@click.option("--ephemeral", is_flag=True, help="A wisp: kept on this clone, and never synced.")
@click.option("--no-history", is_flag=True, help="Kept on this clone, but listed like any issue.")
@click.option("--storage-class", help="versioned or unversioned, which both sync; or ephemeral.")
@click.option(
    "--allow-empty-description", is_flag=True, help="No warning of an empty file or stdin."
)
@click.option("--wisp-type", help=f"A kind of wisp: {', '.join(WISP_TYPES)}.")
@click.option("--mol-type", help="A kind of molecule: swarm, patrol or work.")
@click.option("--skills", help="Adds a Required Skills section to the description.")
@click.option("--context", help="Adds a Context section to the description.")
@click.option("--event-category", "event_kind", help="For the type event: what happened.")
@click.option("--event-actor", "actor", help="For the type event: who did it.")
@click.option("--event-target", "target", help="For the type event: to what.")
@click.option("--event-payload", "payload", help="For the type event: its data.")
@click.option(
    "-f", "--file", metavar="FILE", help="Create an issue for each `## Title` of Markdown."
)
@click.option("--graph", metavar="FILE", help="Create the nodes and edges of a JSON plan.")
@click.option("--repo", metavar="PATH", help="Create it in that repository instead.")
@click.option("--validate", is_flag=True, help="Require the sections that the type calls for.")
@click.option("--dry-run", is_flag=True, help="Check everything, and create nothing.")
@click.option("--silent", is_flag=True, help="Print only the id.")
@needs("writing", "routing_keys")
@means_empty("assignee", "labels", "external_ref", "spec_id", "due", "defer")
def command(
    app: App,
    words: str | None,
    title: str | None,
    *,
    file: str | None,
    graph: str | None,
    repo: str | None,
    validate: bool,
    dry_run: bool,
    silent: bool,
    **flags: Unpack[CreateFlags],
) -> None:
    """Create an issue, or several from a file."""
    at_most_one(file=file, graph=graph, title=words or title)
    fields = _fields(app, flags)
    if repo:
        app.use_repository(repo)
    if file or graph:
        from beadlog.cli.shared.create_many import create_many

        at_most_one(file=file, graph=graph, id=flags["id"])
        create_many(
            app, fields, file=file, graph=graph, validate=validate, dry_run=dry_run, silent=silent
        )
        return
    fields["title"] = _title(words, title)
    fields["validation"] = "error" if validate else None
    if dry_run:
        _preview(app, fields)
        return
    issue = app.tracker.create(**fields)
    app.touch(issue["id"])
    if silent:
        app.output.answer(issue, issue["id"])
    else:
        app.output.result(issue, f"✓ Created issue: {titled(app, issue)}", *_facts(issue))


def _title(words: str | None, title: str | None) -> str:
    if words is not None and title is not None and words != title:
        raise Refusal("cannot give two different titles", hint="use the argument or --title")
    if title is None and words and words[0] == "-":
        raise Refusal(f"the title {words[:80]!r} looks like a flag", hint="give it with --title")
    return words or title or ""


def _fields(app: App, flags: CreateFlags) -> dict[str, Any]:
    if flags["waits_for_gate"] and not flags["waits_for"]:
        raise Refusal("--waits-for-gate needs --waits-for", hint="name the issue to wait for")
    fields = given_fields(flags)
    is_read = "description" in fields and inline_description(flags) in (None, "-")
    if is_read and not fields["description"].strip() and not flags["allow_empty_description"]:
        app.output.warn("the description's file or standard input is empty")
    fields.update({name: flags[name] for name in _PASSED_ON if flags[name]})
    if flags["no_inherit_labels"]:
        fields["inherit_labels"] = False
    if flags["append_notes"]:
        fields["notes"] = flags["append_notes"]
    sections = {"Required Skills": flags["skills"], "Context": flags["context"]}
    if added := [f"## {heading}\n{text}" for heading, text in sections.items() if text]:
        fields["description"] = "\n\n".join(filter(None, [fields.get("description"), *added]))
    return fields


def _preview(app: App, fields: dict[str, Any]) -> None:
    issue = app.tracker.rehearse(lambda: app.tracker.create(**fields))
    issue["id"] = fields.get("id", "")
    app.output.answer(
        issue,
        "⚠ [DRY RUN] Would create issue:",
        f"  ID: {issue['id'] or '(will be generated)'}",
        f"  Title: {issue['title']}",
        f"  Type: {issue['issue_type']}",
        *_facts(issue),
    )


def _facts(issue: Issue) -> list[str]:
    return [f"  Priority: P{issue['priority']}", f"  Status: {issue['status']}"]
