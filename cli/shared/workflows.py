"""What `ready` and `close` do for molecules and gates. They import this only when they need it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from beadlog.cli.flags.workflows import workflows
from beadlog.cli.output import one_line
from beadlog.cli.render.issue_line import row_line
from beadlog.projections.values.nouns import counted

if TYPE_CHECKING:
    from beadlog.cli.app import App
    from beadlog.projections.workflows.molecule_progress import Advance


def show_ready_steps(app: App, molecule_id: str) -> None:
    found = workflows(app).molecules.ready(molecule_id)
    app.output.answer(
        found,
        f"Ready steps in molecule {found['molecule_id']}: {one_line(found['molecule_title'])}",
        *(row_line(step["issue"], app.output) for step in found["steps"]),
        f"Total: {counted(found['total_steps'], 'step')}, {found['ready_steps']} ready",
    )


def show_gated(app: App) -> None:
    found = workflows(app).molecules.gated()
    lines = [
        f"{each['molecule_id']}: {one_line(each['molecule_title'])}\n"
        f"  Gate closed: {each['closed_gate']['id']}\n"
        f"  Ready step: {row_line(each['ready_step'], app.output)}"
        for each in found
    ]
    nothing = "No molecules ready for gate-resume dispatch"
    app.output.answer({"molecules": found, "count": len(found)}, *(lines or [nothing]))


def advance_lines(moved: Advance) -> list[str]:
    if moved["molecule_complete"]:
        return [f"✓ Molecule {moved['molecule_id']} complete"]
    if (step := moved.get("next_step")) is None:
        return ["No ready steps in molecule (may be blocked)."]
    start = f"Start with: bd update {step['id']} --claim"
    return [
        f"Next ready in molecule: {step['id']}: {one_line(step['title'])}",
        "→ Marked in_progress (use --no-auto to skip)" if moved["auto_advanced"] else start,
    ]
