"""`bd gate`."""

from collections import Counter
from datetime import timedelta

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.times import Duration
from beadlog.cli.flags.workflows import dry_run_flag, workflows
from beadlog.cli.needs import ID, ISSUE, needs, refuses_empty
from beadlog.cli.output import one_line
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.values.nouns import counted
from beadlog.projections.workflows.gate_checks import ERROR, ESCALATED, RESOLVED, GateCheck

_COUNT = click.IntRange(0)


@click.group("gate", cls=parsing.Group)
def command() -> None:
    """Hold work back until a person, a timer, another issue or GitHub lets it go."""


@command.command()
@click.option("--blocks", type=ISSUE, required=True, help="The issue that has to wait.")
@click.option(
    "-t", "--type", "kind", default="human", help="human, timer, bead, bookbag, gh:run or gh:pr."
)
@click.option("--await-id", type=ID, default="", help="The issue, run, workflow or pull request.")
@click.option("--timeout", default="", help="A timer's length, such as 1h30m.")
@click.option("-r", "--reason", default="", help="Why it has to wait.")
@click.option("--title", default="", help="The gate's title, instead of `Gate: TYPE`.")
@needs("writing")
@click.pass_obj
def create(
    app: App, /, blocks: str, kind: str, *, await_id: str, timeout: str, reason: str, title: str
) -> None:
    """Put a gate before an issue."""
    gates = workflows(app).gates
    gate = gates.create(
        blocks, kind, await_id=await_id, timeout=timeout, reason=reason, title=title
    )
    app.output.result(gate, f"✓ Created gate {gate['id']} (type: {kind})", f"  Blocks: {blocks}")


@command.command("list")
@click.argument("issue_id", type=ISSUE, required=False)
@click.option("-a", "--all", "closed", is_flag=True, help="Closed ones too.")
@click.option("-n", "--limit", type=_COUNT, default=50, help="At most this many; 0 for all.")
@click.pass_obj
def list_(app: App, issue_id: str | None, closed: bool, limit: int) -> None:
    """List gates: all of them, or those before one issue."""
    gates = workflows(app).gates.entries(
        include_closed=closed, limit=limit and limit + 1, before=issue_id
    )
    shown = gates[: limit or None]
    app.output.answer(shown, *(map(_line, shown) if shown else ["No gates found."]))
    if len(shown) < len(gates):
        app.output.note(f"Showing the first {counted(limit, 'gate')}; -n 0 shows them all.")


@command.command()
@click.argument("gate_id", type=ISSUE)
@click.pass_obj
def show(app: App, gate_id: str) -> None:
    """Show a gate and who waits for it."""
    gate = workflows(app).gates.show(gate_id)
    waiters = [f"  Waiters: {', '.join(gate['waiters'])}"] if "waiters" in gate else []
    description = (f"  {line}" for line in gate.get("description", "").splitlines())
    app.output.answer(gate, _line(gate), f"  Status: {gate['status']}", *waiters, *description)


@command.command()
@click.argument("gate_id", type=ISSUE)
@click.option("-r", "--reason", default="", help="Why the work may go on.")
@needs("writing")
@click.pass_obj
def resolve(app: App, gate_id: str, reason: str) -> None:
    """Close a gate without checking it."""
    gate, changed = app.tracker.outcome(lambda: workflows(app).gates.resolve(gate_id, reason))
    done = f"✓ Gate resolved: {gate['id']}"
    app.output.change(changed, gate, done, f"the gate {gate['id']} is closed already")


@command.command("add-waiter")
@click.argument("gate_id", type=ISSUE)
@click.argument("waiter")
@needs("writing")
@click.pass_obj
def add_waiter(app: App, gate_id: str, waiter: str) -> None:
    """Record who is waiting for a gate."""
    is_new = workflows(app).gates.add_waiter(gate_id, waiter)
    line = "✓ Added waiter to gate" if is_new else "Waiter already registered on gate"
    shape = {"id": gate_id, "waiter": waiter, "added": is_new}
    app.output.result(shape, f"{line} {gate_id}: {waiter}")


@command.command()
@click.option(
    "-t", "--type", "kind", default="all", help="gh, gh:run, gh:pr, timer, bead, bookbag or all."
)
@dry_run_flag
@click.option("-e", "--escalate", is_flag=True, help="Run `gt escalate` for each that failed.")
@click.option("-l", "--limit", type=_COUNT, default=100, help="At most this many; 0 for all.")
@refuses_empty("kind")
@needs("writing")
@click.pass_obj
def check(app: App, kind: str, dry_run: bool, escalate: bool, limit: int) -> None:
    """Close the gates whose condition is met."""
    gates = workflows(app).gates
    findings = gates.check(kind, limit=limit, dry_run=dry_run)
    for finding in findings:
        if escalate and not dry_run and finding.outcome == ESCALATED:
            gates.escalate(finding)
    count = Counter(finding.outcome for finding in findings)
    totals = {"resolved": count[RESOLVED], "escalated": count[ESCALATED], "errors": count[ERROR]}
    summary = ", ".join(f"{number} {word}" for word, number in totals.items())
    app.output.result(
        {"checked": len(findings), **totals, "dry_run": dry_run, "gates": _shapes(findings)},
        *map(_finding_line, findings),
        f"Checked {counted(len(findings), 'gate')}: {summary}" + (" (dry run)" if dry_run else ""),
    )
    if limit and len(findings) == limit:
        app.output.note(f"Only the oldest {limit} gates were checked; -l 0 checks them all.")


@command.command()
@click.option("-n", "--dry-run", is_flag=True, help="Say what would be filled in, and stop.")
@click.option("-b", "--branch", default="", help="The branch of the runs; by default this one.")
@click.option("-l", "--limit", type=click.IntRange(1), default=10, help="How many runs to ask for.")
@click.option("-a", "--max-age", default="30m", type=Duration(), help="Pass over older runs.")
@click.pass_obj
def discover(app: App, dry_run: bool, branch: str, limit: int, max_age: timedelta) -> None:
    """Find the workflow runs that gh:run gates are waiting for."""
    gates = workflows(app).gates
    findings = gates.discover(branch=branch, limit=limit, max_age=max_age, dry_run=dry_run)
    matched = sum(bool(finding.run_id) for finding in findings)
    app.output.result(
        {"matched": matched, "dry_run": dry_run, "gates": _shapes(findings)},
        *(f"{finding.id}: {one_line(finding.reason)}" for finding in findings),
        f"{'Would update' if dry_run else 'Updated'} {matched} of {len(findings)} gate(s)",
    )


def _line(gate: Issue) -> str:
    awaited = f"{gate.get('await_type', '')} {gate.get('await_id', '')}".strip()
    timeout = timedelta(microseconds=gate.get("timeout", 0) // 1000)
    mark = "✓" if gate["status"] == "closed" else "○"
    line = f"{mark} {gate['id']} - {awaited or gate['title']}"
    return one_line(line) + (f" (timeout: {timeout})" if timeout else "")


def _finding_line(finding: GateCheck) -> str:
    outcome = "ESCALATE" if finding.outcome == ESCALATED else finding.outcome
    return f"{finding.id}: {outcome} - {one_line(finding.reason)}"


def _shapes(findings: list[GateCheck]) -> list[dict[str, str]]:
    return [{key: value for key, value in each._asdict().items() if value} for each in findings]
