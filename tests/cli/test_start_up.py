"""What everyday commands cost, in things that can be counted: imports, rows and events."""

import os
import subprocess
import sys

import pytest

from beadlog.eventstore.follower import TAIL_ROWS
from beadlog.projections import Workspace
from benchmarks.generator import issue_id, write_export
from tests.harness import IS_WINDOWS
from tests.jsonl_lines import edge, issue, load

COMMANDS = [
    *("ready -n 10", f"show {issue_id(70)}", "create New", "list -n 50", "ready --claim"),
    *("update t-probe --claim", "close t-probe", "status", "prime", "history t-probe"),
    "bookbag verdict t-probe --judge cto --verdict PASS",
]
LIBRARIES = (sys.executable, "-c", "import msgspec, blake3, click")
SLOW_TO_IMPORT = {
    *("dataclasses", "json", "locale", "pathlib", "shutil", "subprocess", "tempfile"),
    *("parsedatetime", "psycopg", "regex", "rich", "tomllib", "yaml"),
}
if IS_WINDOWS:  # With no `posix_spawn`, git is asked through these.
    SLOW_TO_IMPORT -= {"subprocess", "locale"}
MOST_OWN_MODULES = 104  # A fifth of them are packages, which hold no code.


def filled(team, beads):
    project = team.project(f"beads-{beads}", actor="agent")
    write_export(team.root / "export.jsonl", beads)
    project.run("import", team.root / "export.jsonl")
    project.run("create", "Probe", "--id", "t-probe")
    with project.open() as workspace:
        for name in ["t-probe", *map(issue_id, range(beads // 20))]:
            workspace.bookbag.submit(name, output="Done")
    return project


def imported_by(process):
    report = process.communicate()[1]
    assert process.returncode == 0, report
    return {line.rpartition("|")[2].strip() for line in report.splitlines() if "|" in line}


def test_everyday_commands_keep_their_imports_few(team):
    project, profiled = filled(team, 100), {"PYTHONPROFILEIMPORTTIME": "1"}
    project.run("config", "set", "output.title-length", "80")
    project.run("list")  # Parses the changed config once.
    anyway = imported_by(
        subprocess.Popen(LIBRARIES, env=os.environ | profiled, stderr=subprocess.PIPE, text=True)
    )

    for command in COMMANDS:
        modules = imported_by(project.start(*command.split(), "--json", env=profiled))
        own = {name for name in modules if name.startswith("beadlog.")}

        assert not (modules - anyway) & SLOW_TO_IMPORT, command
        assert not modules & {"dis", "sortedcontainers"}, command
        assert 20 < len(own) <= MOST_OWN_MODULES, command
        assert not [name for name in own if ".sync" in name or ".workflows" in name], command
        assert not [name for name in own if ".full_text" in name], command
        assert not [name for name in modules if "nacl" in name or ".trust" in name], command


@pytest.fixture
def cost(monkeypatch):
    """Runs a command, and gives the rows that it read and the events that it folded."""
    stores, open_store = [], Workspace.open_store

    def watched(*arguments):
        stores.append(open_store(*arguments))
        return stores[-1]

    def measure(project, command, *, is_json=True):
        stores.clear()
        project.run(*command.split(), *["--json"] * is_json)
        followers = [store.follower for store in stores]
        return sum(f.checkpoint.rows_read for f in followers), sum(
            f.events_folded for f in followers
        )

    monkeypatch.setattr(Workspace, "open_store", watched)
    return measure


def test_no_everyday_command_reads_more_of_a_store_ten_times_the_size(team, cost):
    small, large = filled(team, 1_000), filled(team, 10_000)

    for command in COMMANDS:
        (few_rows, _), (rows, events) = cost(small, command), cost(large, command)

        assert 0 < rows <= min(1.5 * few_rows + 50, 600), command
        opens_both_stores = "bookbag" in command or command == "prime"
        assert events < (20 if opens_both_stores else 10), command


def test_the_tail_that_a_command_folds_stays_short_however_long_the_history(bd, cost):
    busy = bd.create("Busy")
    folded = [cost(bd, f"update {busy} --estimate {n}")[1] for n in range(2 * TAIL_ROWS)]

    assert 0 < max(folded) <= TAIL_ROWS


def many(count, stem="t-n", **fields):
    return [issue(f"{stem}{number + 1}", **fields) for number in range(count)]


def children(count, root_type):
    under = [edge("t-root", "parent-child")]
    return [
        issue("t-root", issue_type=root_type),
        *many(count, "t-root.", dependencies=under),
    ]


RARE = issue("t-rare", priority=3, issue_type="bug", assignee="agent", labels=["common", "rare"])
SHAPES = {
    "few beads match": (
        lambda count: [*many(count, labels=["common"], assignee="other"), RARE],
        [],
        [
            *(f"ready -n 10 {flag}" for flag in ("-l rare", "-a agent", "-t bug", "-l common")),
            *("ready --claim -l rare", "list -l common -l rare", "list -p 1"),
        ],
    ),
    "one bead waits for another project": (
        lambda count: [*many(count), issue("t-x", dependencies=[edge("external:lib:parser")])],
        [],
        ["status", "ready -n 10"],
    ),
    "one bead has a custom status": (
        many,
        ["config set status.custom review:active", "update t-n1 --status review"],
        ["status", "ready -n 10"],
    ),
    "a large molecule": (
        lambda count: children(count, "molecule"),
        [],
        ["close t-root.1", "create Step --parent t-root"],
    ),
    "a small epic among many": (
        lambda count: [*many(count), *children(3, "epic")],
        [],
        ["ready --parent t-root"],
    ),
    "counted ids": (
        lambda count: many(count, "t-"),
        ["config set issue_id_mode counter"],
        ["create New"],
    ),
    "the actor holds nearly all": (
        lambda count: many(count, status="in_progress", assignee="agent"),
        [],
        ["prime --actor agent"],
    ),
    "the actor has lost many claims": (
        lambda count: many(count // 4),
        [
            "update --claim --actor agent " + " ".join(f"t-n{n + 1}" for n in range(150)),
            "update --assignee other --force " + " ".join(f"t-n{n + 1}" for n in range(150)),
        ],
        ["prime --actor agent"],
    ),
    "a rare word": (
        lambda count: [*many(count), issue("t-x", description="A zeppelin")],
        ["search --full-text airship", "note t-n1 Another"],
        ["search --full-text zeppelin"],
    ),
    "wisps": (lambda count: many(count, ephemeral=True), [], ["list -t task"]),
    "a small change that was costly to fold": (
        lambda count: [*many(2, "t-b"), *many(count, dependencies=[edge("t-b1"), edge("t-b2")])],
        ["close t-b1", "show t-n1"],
        ["show t-n1"],
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_no_command_reads_every_bead_of_a_lopsided_store(bd, cost, shape):
    records, preparation, commands = SHAPES[shape]
    load(bd, *records(600))
    for command in preparation:
        bd.run(*command.split())

    for command in commands:
        assert 0 < cost(bd, command, is_json=False)[0] < 300, command
