"""Listings as text: a tree, one line each, or a few lines each."""

from collections.abc import Callable, Iterator, Sequence
from typing import cast

from beadlog.cli.output import Output, one_line
from beadlog.cli.render import terminal
from beadlog.cli.render.issue_line import row_cells
from beadlog.cli.shared.listings import Page
from beadlog.projections.tracker.shapes import EdgeRecord, Issue
from beadlog.projections.tracker.vocabulary import BLOCKING_TYPES, BLOCKS, PARENT_CHILD
from beadlog.projections.values.nouns import counted

# Deeper levels are numbered instead of indented, or a long chain would print its length squared.
_DEEPEST_INDENT = 50


def branches(
    issues: Sequence[Issue], parent_of: Callable[[Issue], str | None]
) -> Iterator[tuple[str, Issue]]:
    """Each issue once, below its parent if that is among them, with the lines that lead to it."""
    present = {issue["id"] for issue in issues}
    below: dict[str | None, list[Issue]] = {}
    for issue in issues:
        parent = parent_of(issue)
        below.setdefault(parent if parent in present else None, []).append(issue)
    drawn: set[str] = set()
    # Issues on a circle of parents hang from no root, so they get their turn at the end.
    for root in (*below.get(None, ()), *issues):
        waiting = [] if root["id"] in drawn else [(root, 0, "", "")]
        while waiting:
            issue, depth, lead, margin = waiting.pop()
            drawn.add(issue["id"])
            yield (lead if depth <= _DEEPEST_INDENT else f"{lead}({depth}) "), issue
            children = [child for child in below.get(issue["id"], ()) if child["id"] not in drawn]
            for place, child in enumerate(reversed(children)):
                fork, rail = ("├── ", "│   ") if place else ("└── ", "    ")
                further = margin + rail if depth + 1 < _DEEPEST_INDENT else margin
                waiting.append((child, depth + 1, margin + fork, further))


def tree_lines(output: Output, issues: Sequence[Issue]) -> list[str]:
    placed = branches(issues, lambda issue: issue.get("parent"))
    cells = ((output.paint(lead, "dim"), *row_cells(issue, output)) for lead, issue in placed)
    return _columns(output, [(lead + which, what) for lead, which, what in cells])


def tree_lines_with_edges(output: Output, issues: Sequence[Issue], *, every: bool) -> list[str]:
    """Blockers come before what waits for them. `every` also names the edges that block nothing."""
    from beadlog.projections.tracker.graph import chain_depths

    needs: dict[str, list[str]] = {issue["id"]: [] for issue in issues}
    remarks: dict[str, list[str]] = {issue["id"]: [] for issue in issues}
    for issue in issues:
        for edge in cast("list[EdgeRecord]", issue.get("dependencies", [])):
            kind, target = edge["type"], edge["depends_on_id"]
            if kind in BLOCKING_TYPES and target in needs:
                needs[issue["id"]].append(target)
            if kind in BLOCKING_TYPES or (every and kind != PARENT_CHILD):
                remarks[issue["id"]].append(f"{'needs' if kind == BLOCKS else kind} {target}")
    depths = chain_depths(needs)
    ordered = sorted(issues, key=lambda issue: depths[issue["id"]])
    rows = []
    for lead, issue in branches(ordered, lambda issue: issue.get("parent")):
        which, what = row_cells(issue, output)
        said = one_line("; ".join(remarks[issue["id"]]))
        remark = output.paint(f"  ({said})", "dim") if said else ""
        rows.append((output.paint(lead, "dim") + which, what + remark))
    return _columns(output, rows)


def flat_lines(output: Output, issues: Sequence[Issue]) -> list[str]:
    cells = ((*row_cells(issue, output), _remarks(issue)) for issue in issues)
    return _columns(
        output, [(which, what + output.paint(more, "dim")) for which, what, more in cells]
    )


def long_lines(output: Output, issues: Sequence[Issue]) -> Iterator[str]:
    for issue, line in zip(issues, flat_lines(output, issues), strict=True):
        yield line
        kind = one_line(f"{issue['issue_type']}, {issue['status']}")
        yield f"    {kind}, updated {issue['updated_at'][:10]}"
        yield from (f"    {text}" for text in issue.get("description", "").splitlines())
        yield ""


def numbered_lines(output: Output, issues: Sequence[Issue]) -> list[str]:
    return [f"{n}. {line}" for n, line in enumerate(flat_lines(output, issues), 1)]


def page_lines(
    output: Output, page: Page, *, is_tree: bool, is_long: bool = False, deps: str | None = None
) -> list[str]:
    if not page.rows:
        return ["No issues found."]
    if is_tree and deps:
        return [
            *tree_lines_with_edges(output, page.rows, every=deps == "all"),
            "",
            _total_line(page),
        ]
    layout = long_lines if is_long else tree_lines if is_tree else flat_lines
    gap = [] if is_long else [""]
    return [*layout(output, page.rows), *gap, _total_line(page)]


def _total_line(page: Page) -> str:
    if page.is_cut:
        return page.notice
    statuses = [issue["status"] for issue in page.rows]
    opened, started = statuses.count("open"), statuses.count("in_progress")
    return f"Total: {counted(len(statuses), 'issue')} ({opened} open, {started} in progress)"


def _columns(output: Output, rows: Sequence[tuple[str, str]]) -> list[str]:
    return terminal.aligned(rows, gap=" ") if output.is_terminal else [" ".join(r) for r in rows]


def _remarks(issue: Issue) -> str:
    assignee = f" @{issue['assignee']}" if "assignee" in issue else ""
    labels = f" [{', '.join(issue['labels'])}]" if "labels" in issue else ""
    return one_line(assignee + labels)
