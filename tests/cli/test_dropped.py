"""Whatever is given is stored, or named in a warning, or refused: by every reader and flag."""

import ast
import json
import re
import shlex
from functools import cache
from pathlib import Path

import click
import pytest

import beadlog
from beadlog.cli.parsing import options_of
from beadlog.cli.root import root

STORED, NAMED, REFUSED = "stored", "named", "refused"
FILE = "f.formula.json"
GRAPH, EDGE = '{"nodes": [{"key": "a", "title": "A"%s}]%s}', '{"from": "t-a", "to": "t-b", %s}'
FORMULA = '{"formula": "f", "steps": [{"id": "a", "title": "A"%s}]%s}'
POUR, ROUTES, CONFIG = "mol pour ./{}", ".beads/routes.jsonl", ".beads/config.yaml"
MEMORY = '{"_type": "memory", "key": "%s", "value": "%s"%s}\n'

# By the module that reads: what must become of the word `stray`, the command, what the file holds,
# and where it lies if the command does not name it.
READERS = {
    "cli/shared/create_many.py": [
        (NAMED, "create --graph {}", GRAPH % (', "stray": 1', "")),
        (NAMED, "create --graph {}", GRAPH % ("", ', "stray": 1')),
        (NAMED, "create --graph {}", GRAPH % (', "metadata": {"stray": 1, "stray": 2}', "")),
        (NAMED + " notes", "create --graph {}", GRAPH % (', "Notes": "1", "notes": "2"', "")),
        (NAMED + " commit_message", "create --graph {}", GRAPH % ("", ', "commit_message": "M"')),
        (STORED, "create -f {}", "## One\n### stray\nText"),
        (NAMED + f" {FILE}:2", "create -f {}", "# Plan\n# stray\n## One"),
    ],
    "cli/commands/dep.py": [
        (NAMED, "dep add --file {}", EDGE % '"stray": 1'),
        (NAMED + " issue_id", "dep add --file {}", EDGE % '"issue_id": "t-b"'),
        (
            NAMED + " metadata",
            "dep add --file {}",
            EDGE % '"type": "waits-for", "gate": "any-children", "metadata": {"k": 1}',
        ),
    ],
    "cli/commands/batch.py": [
        (REFUSED, "batch -f {}", "close t-b\nupdate t-a stray=1"),
        (NAMED + " title", "batch -f {}", "update t-a title=One title=Two"),
    ],
    "projections/workflows/formula_files.py": [
        (NAMED, POUR, FORMULA % (', "stray": 1', "")),
        (NAMED, POUR + " --var stray=1", FORMULA % ("", "")),
        (NAMED, POUR, FORMULA % ("", ', "vars": {"stray": {"default": 1}}')),
        (NAMED + " needs", POUR, FORMULA % (', "needs": ["z"], "needs": []', "")),
        (NAMED + " notes", POUR, FORMULA % (', "Notes": "1", "notes": "2"', "")),
        (NAMED + " expand_vars", POUR, FORMULA % (', "expand_vars": {"k": "v"}', "")),
        (
            NAMED + " gate.id",
            POUR,
            FORMULA % (', "gate": {"type": "gh:pr", "id": "1", "await_id": "2"}', ""),
        ),
        (NAMED + " template", POUR, FORMULA % ("", ', "template": [{"id": "b", "title": "B"}]')),
    ],
    "projections/workflows/formulas/parsing.py": [
        (
            NAMED,
            "mol pour ./{}",
            'formula = "f"\nstray = 1\n[[steps]]\nid = "a"\ntitle = "A"',
            "f.formula.toml",
        ),
    ],
    "sync/files/bd_records.py": [
        (STORED, "import {}", '{"title": "A", "stray": 1}'),
        (STORED, "import {}", '{"title": "A", "comments": [{"text": "C", "stray": 1}]}'),
        (NAMED, "import {}", '{"title": "A"}\n{"_type": "stray"}'),
        (NAMED, "import {}", MEMORY % ("k", "1", ', "stray": 1')),
        (NAMED, "import {}", MEMORY % ("stray", "1", "") + MEMORY % ("stray", "2", "")),
    ],
    "sync/files/jsonl.py": [(NAMED, "import {}", '{"issues": [{"title": "A"}], "stray": [1]}')],
    "sync/files/bookbag.py": [
        (STORED, "bookbag import {}", '{"bead": "t-a", "output": "O", "stray": 1}'),
        (NAMED, "bookbag import {}", '{"bead": "t-a", "output": "O", "stray": 1, "stray": 2}'),
    ],
    "projections/repositories.py": [
        (NAMED, "show lib-1", '{"prefix": "x-", "path": "..", "stray": 1}', ROUTES),
        (NAMED + " line 1", "show lib-1", "stray", ROUTES),
    ],
    "projections/project/config.py": [(NAMED, "doctor", "stray: 1", CONFIG)],
    "projections/setup/config_gaps.py": [
        (NAMED, "doctor", "custom.stray: 1\ncustom.stray: 2", CONFIG)
    ],
    "projections/trust/roster.py": [(REFUSED, "roster list --roster {}", "stray = 1")],
    "projections/audit/anchors.py": [
        (REFUSED + " not an anchor", "verify --anchor {}", '{"stray": 1}')
    ],
    "cli/commands/delete.py": [(REFUSED, "delete --force --from-file {}", "t-b\nstray")],
    "cli/commands/bookbag.py": [(STORED, "bookbag submit t-a --file {}", "One\n\nstray")],
    "cli/commands/close.py": [(STORED, "close t-a --reason-file {}", "One\n\nstray")],
    "cli/commands/comment.py": [(STORED, "comment t-a --file {}", "One\n\nstray")],
    "cli/commands/comments.py": [(STORED, "comments add t-a --file {}", "One\n\nstray")],
    "cli/commands/human.py": [(STORED, "human respond t-a --file {}", "One\n\nstray")],
    "cli/commands/note.py": [(STORED, "note t-a --file {}", "One\n\nstray")],
    "cli/flags/fields.py": [
        (STORED, "update t-a --body-file {}", "One\n\nstray"),
        (STORED, "update t-a --metadata @{}", '{"stray": null}'),
        (NAMED, "update t-a --metadata @{}", '{"stray": 1, "stray": 2}'),
    ],
    "cli/flags/inputs.py": [
        (NAMED, "update t-a --set-metadata stray=1 --set-metadata stray=2", ""),
        (NAMED, "bookbag submit t-a --output O --set stray=1 --set stray=2", ""),
        (NAMED, "config set-many custom.stray=1 custom.stray=2", ""),
        (NAMED, POUR + " --var stray=1 --var stray=2", FORMULA % (', "notes": "{{stray}}"', "")),
    ],
}
# What else reads a user's text, and why no part of it can go astray.
NO_PARTS = {
    "eventstore/signature_workers.py": "it reads only what its own parent sends",
    "serve/admission.py": "each line is a token",
    "cli/commands/edit.py": "the draft is one field",
    "cli/commands/init.py": "the template is copied whole",
    "cli/commands/redact.py": "the text is one thing to look for",
    "cli/commands/import_.py": "it hands standard input to bd_records",
    "cli/shared/agent_sessions.py": "an editor's message to its hook is not for storing",
    "cli/shared/mol_delete.py": "a yes or a no",
    "cli/commands/orphans.py": "a yes or a no",
    "projections/integrations/editor_files.py": "the user's file is edited, and keeps the rest",
    "projections/integrations/editors.py": "the user's file is edited, and keeps the rest",
    "projections/project/config_file.py": "the user's file is edited, and keeps the rest",
    "projections/integrations/prime.py": "the text is printed whole",
    "projections/project/textfiles.py": "it decodes for the others",
    "projections/trust/keys.py": "the file is one key",
    "sync/maintenance/signing.py": "the file goes to ssh-keygen whole",
}
READING = re.compile(
    r"\b(read_text|read_if_present|decode_text|read_objects|one_source|words_or_source)\((?!\"utf)"
    r"|inputs import .*read_source|stdin\.(buffer|read)"
    r"|\b(tomllib\.loads|yaml\.load|yaml\.compose)\("
)
# bd's flags that ask for what is so anyway. Any other that a command ignores is an `idle_flag`.
SO_ANYWAY = {
    *("--yes", "--non-interactive", "--force", "--dry-run", "--inspect", "--destroy-token"),
    *("--no-cycle-check", "--no-commit", "--no-activity", "--no-blocked", "--no-pager"),
    *("--skip-hooks", "--skip-merge-driver", "--force-git-tracked", "--chain", "--project"),
    *("--include-comments", "--include-dependents", "--deep", "--agent", "--gated", "--pretty"),
}


@cache
def sources():
    top = Path(beadlog.__file__).parent
    paths = [*top.glob("*.py"), *(p for each in top.iterdir() for p in each.rglob("*.py"))]
    return {path.relative_to(top).as_posix(): path.read_text("utf-8") for path in paths}


def all_that_is_stored(bd):
    return bd.run("export", "--all") + bd.run("bookbag", "list", "--json")


@pytest.fixture
def bd(bd):
    bd.run(
        "import",
        "-",
        stdin=json.dumps([{"id": id, "title": id, "labels": ["human"]} for id in ("t-a", "t-b")]),
    )
    return bd


@pytest.mark.parametrize(
    "case",
    [pytest.param(c, id=f"{m}-{n}") for m, all in READERS.items() for n, c in enumerate(all)],
)
def test_what_a_reader_is_given_is_stored_or_named_or_refused(bd, case):
    expected, command, content, name = (*case, FILE)[:4]
    fate, _, word = expected.partition(" ")
    (bd.path / name).write_text(content)
    before = fate == REFUSED and all_that_is_stored(bd)

    said = bd.attempt(*shlex.split(command.replace("{}", name)))

    if fate == STORED:
        assert said.code == 0 and "stray" in all_that_is_stored(bd)
    elif fate == REFUSED:
        assert said.code and (word or "stray") in said.err and all_that_is_stored(bd) == before
    else:
        told = re.findall(r"(?:left out|no effect|skipped)(.*)", said.err + said.out)
        assert (word or "stray") in "".join(told), said
        assert said.code == 0 or name == ROUTES


def test_every_reader_is_in_the_table():
    found = {name for name, text in sources().items() if READING.search(text)}
    assert found == READERS.keys() | NO_PARTS.keys()


def test_no_reader_has_words_of_its_own_for_what_it_drops():
    own_words = re.compile(r"(was|were) left out|(has|have) no effect|is ignored|is skipped")
    calls = (
        (name, node)
        for name, text in sources().items()
        if own_words.search(text)
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("warn")
    )
    found = {name for name, call in calls if own_words.search(ast.unparse(call))}
    assert found <= {"projections/audit/closes.py"}  # Which speaks of a source, not of its input.


def test_a_flag_that_nothing_reads_warns_unless_it_asks_for_what_is_so_anyway():
    def options(command):
        yield from options_of(command)
        for name in command.list_commands(None) if isinstance(command, click.Group) else ():
            yield from options(command.get_command(None, name))

    unread = [each for each in options(root) if not (each.expose_value or each.callback)]
    assert {name for each in unread for name in each.opts if name[:2] == "--"} == SO_ANYWAY


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("update t-a --notes One --notes Two", "an earlier --notes"),
        ("create New -d One --description Two", "an earlier --description"),
        ("--actor ana list --actor ben", "an earlier --actor"),
        ("create New --global", "--global"),
        ("list --cpu-profile", "--cpu-profile"),
        ("delete t-a --force --hard", "--hard"),
        ("batch -m Why", "--message"),
        ("dolt commit -m Why", "--message"),
        ("sync --strategy ours", "--strategy"),
        ("dep tree t-a --show-all-paths", "--show-all-paths"),
        ("list -n 1 -n 1 -l a -l b --fields id --fields title --json --no-daemon", None),
    ],
)
def test_a_flag_that_is_not_obeyed_is_named(bd, command, flag):
    said = bd.attempt(*command.split())
    assert said.code == 0
    assert re.findall("Warning: (.*) has no effect", said.err) == ([flag] if flag else [])
