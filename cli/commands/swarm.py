"""`bd swarm`."""

from collections.abc import Iterator

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.workflows import workflows
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.output import one_line
from beadlog.eventstore.errors import Refusal
from beadlog.projections.values.nouns import counted
from beadlog.projections.workflows.swarm_analysis import Analysis, Member
from beadlog.projections.workflows.swarms import NoSwarm


@click.group("swarm", cls=parsing.Group)
def command() -> None:
    """Plan and follow parallel work on an epic."""


@command.command()
@click.argument("epic", type=ISSUE)
@click.option("--verbose", is_flag=True, help="Add each issue's place in the graph to the JSON.")
@click.pass_obj
def validate(app: App, epic: str, verbose: bool) -> None:
    """Show the waves in which an epic's children can be done."""
    verbose = verbose or bool(app.flags.get("verbose"))
    analysis = workflows(app).swarms.validate(epic, verbose=verbose)
    app.output.answer(analysis, *_analysis_lines(analysis))
    if not analysis["swarmable"]:
        raise Refusal("epic is not swarmable", hint="`bd dep cycles` shows the cycle")


@command.command()
@click.argument("issue_id", type=ISSUE)
@click.option("--coordinator", default="", help="Who the swarm is assigned to.")
@click.option("--force", is_flag=True, help="Create it even if the epic has one.")
@needs("writing")
@click.pass_obj
def create(app: App, issue_id: str, coordinator: str, force: bool) -> None:
    """Start a swarm on an epic, or on an issue, which is wrapped in one."""
    try:
        made = workflows(app).swarms.create(issue_id, coordinator=coordinator, force=force)
    except NoSwarm as refusal:
        app.output.answer({"error": refusal.message, **refusal.details})
        raise
    heading = f"✓ Created swarm molecule: {made['swarm_id']}"
    app.output.result(made, heading, *_analysis_lines(made["analysis"]))


@command.command()
@click.argument("issue_id", type=ISSUE)
@click.pass_obj
def status(app: App, issue_id: str) -> None:
    """Show what is done, active, ready and blocked in a swarm or an epic."""
    found = workflows(app).swarms.status(issue_id)
    groups = {
        "Completed": found["completed"],
        "Active": found["active"],
        "Ready": found["ready"],
        "Blocked": found["blocked"],
    }
    lines = [f"Swarm status of {found['epic_id']}: {one_line(found['epic_title'])}"]
    for heading, members in groups.items():
        lines += [f"{heading}: {len(members)}", *map(_member_line, members)]
    done = f"{len(found['completed'])}/{found['total_issues']}"
    app.output.answer(found, *lines, f"Progress: {done} ({found['progress_percent']:.0f}%)")


@command.command("list")
@click.pass_obj
def list_(app: App) -> None:
    """List swarms with their progress."""
    swarms = workflows(app).swarms.entries()
    lines = [
        f"{each['id']} [{each['status']}] {one_line(each['title'])}: "
        f"{each['completed_issues']}/{each['total_issues']} done, {each['active_issues']} active"
        for each in swarms
    ]
    app.output.answer({"swarms": swarms}, *(lines or ["No swarm molecules found"]))


def _analysis_lines(analysis: Analysis) -> Iterator[str]:
    yield f"Epic {analysis['epic_id']}: {one_line(analysis['epic_title'])}"
    yield f"Total issues: {analysis['total_issues']} ({analysis['closed_issues']} closed)"
    for front in analysis["ready_fronts"]:
        yield f"Wave {front['wave'] + 1}: {counted(len(front['issues']), 'issue')}"
        pairs = zip(front["issues"], front["titles"], strict=True)
        yield from (f"  {issue_id}: {one_line(title)}" for issue_id, title in pairs)
    yield f"Max parallelism: {analysis['max_parallelism']}"
    yield from (f"⚠ {one_line(warning)}" for warning in analysis["warnings"])
    yield from (f"✗ {error}" for error in analysis["errors"])
    yield f"Swarmable: {'YES' if analysis['swarmable'] else 'NO'}"


def _member_line(member: Member) -> str:
    holder = f" [{member['assignee']}]" if "assignee" in member else ""
    needs = f" (needs {', '.join(member['blocked_by'])})" if "blocked_by" in member else ""
    return one_line(f"  {member['id']}: {member['title']}{holder}{needs}")
