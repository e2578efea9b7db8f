"""Flags, errors, help and what reaches a terminal."""

import json
import os
import shlex
import subprocess

import click
import pytest

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.help.examples import EXAMPLES
from beadlog.cli.help.not_offered import NOT_OFFERED
from beadlog.cli.render import terminal
from beadlog.cli.root import root
from tests.harness import BD, skip_on_windows

HOSTILE = "a\x1b]0;owned\x07b\x9b31m\u202ec"


def parsed(*words):
    @parsing.command("sample")
    @click.argument("rest", nargs=-1)
    @click.option("-p", "--priority")
    @click.option("-d", "--description", "--body")
    @click.option("-f", "--force", is_flag=True)
    @click.option("--tree", is_flag=True, default=True)
    def sample(app, **flags): ...

    app = App()
    flags = sample.make_context("sample", list(words), obj=app).params
    return {name: value for name, value in flags.items() if value not in (None, ())} | app.flags


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("-p1", {"priority": "1"}),
        ("-p=1", {"priority": "1"}),
        ("-p 1 --priority=2", {"priority": "2"}),
        ("-fqp1", {"force": True, "quiet": "true", "priority": "1"}),
        ("-qd -x", {"quiet": "true", "description": "-x"}),
        ("--body --json", {"description": "--json"}),
        ("-d ''", {"description": ""}),
        ("-da=b", {"description": "a=b"}),
        ("-d -- x", {"description": "--", "rest": ("x",)}),
        ("-f --force=false", {}),
        ("-f=false --force=T", {"force": True}),
        ("--tree=false", {"tree": False}),
        ("a --actor=me b -- --json -f", {"actor": "me", "rest": ("a", "b", "--json", "-f")}),
        ("--json --json=0 -", {"json": "", "rest": ("-",)}),
    ],
)
def test_flags_are_read_as_pflag_reads_them(line, expected):
    assert parsed(*shlex.split(line)) == {"force": False, "tree": True} | expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("list --limi 1", "unknown flag: --limi (did you mean --limit"),
        ("list -Z", "unknown shorthand flag: -Z"),
        ("create x -p", "flag needs an argument: -p"),
        ("list --json=maybe", 'invalid argument "maybe" for "--json" flag'),
        ("--format xml version", 'invalid argument "xml" for "--format" flag'),
        ("creat x", 'unknown command "creat" for "bd" (did you mean create'),
        ("config gte x", 'unknown command "gte" for "bd config" (did you mean get'),
        ("help nothing-like-it", 'unknown command "nothing-like-it"'),
        ("-C nowhere list", "no such directory"),
    ],
)
def test_a_usage_error_exits_1_in_plain_text(bd, line, message):
    result = bd.attempt(*line.split())
    assert (result.code, result.out) == (1, "")
    assert message in result.err


def test_flags_may_stand_before_the_command(bd):
    bd.create("one"), bd.create("list")
    assert len(json.loads(bd.run("--sandbox", "-n", "1", "--format", "json", "list"))) == 1
    assert bd.json("--actor", "zed", "--title", "list", "create")["created_by"] == "zed"


def test_json_can_be_configured_enveloped_and_turned_off(bd):
    assert json.loads(bd.run("list", env={"BD_JSON": "1"})) == []
    assert bd.json("list", env={"BD_JSON_ENVELOPE": "1"}) == {"data": [], "schema_version": 1}
    bd.run("config", "set", "json", "true")
    assert json.loads(bd.run("version"))["version"] == "1.3.1"
    assert bd.run("version", "--json=false").startswith("bd version 1.3.1")


def test_a_json_error_is_on_both_streams(bd):
    result = bd.attempt("dep", "add", "t-no", "t-nor", "--json", env={"BD_JSON_ENVELOPE": "1"})
    assert result.code == 1
    assert json.loads(result.out)["data"]["error"] in result.err


def test_an_argument_that_is_not_utf8_is_refused(bd):
    assert "UTF-8" in bd.fails("create", "caf\udce9")
    assert bd.json("list") == []


@pytest.mark.parametrize(
    "line", ["create x", "config set export.auto true", "hooks install", "setup claude", "init"]
)
def test_readonly_names_the_command_that_it_refuses(bd, line):
    name = " ".join(line.split()[: 2 if line.startswith(("config", "hooks")) else 1])
    expected = f"operation '{name}' is not allowed in read-only mode"
    assert expected in bd.fails("--readonly", *line.split())


@pytest.mark.parametrize("folder", [".beads", ".", ".."])
def test_a_migration_freeze_stops_writes_and_not_reads(bd, folder):
    issue = bd.create("before")
    (bd.path / folder / "MIGRATION-FREEZE").touch()
    assert "MIGRATION-FREEZE" in bd.fails("create", "during", code=14)
    bd.fails("close", issue, code=14)
    assert bd.ids("ready") == [issue]


def test_help_lists_every_visible_command_once(bd):
    listed = [line.split()[0] for line in bd.run("--help").splitlines() if line[:3].strip()[:1]]
    context = click.Context(root)
    for name in root.list_commands(context):
        assert listed.count(name) == (not root.get_command(context, name).hidden), name
    assert bd.run("help", "config", "set") == bd.run("config", "set", "--help")


@pytest.mark.parametrize("example", [line for lines in EXAMPLES.values() for line in lines])
def test_the_examples_in_help_are_valid(example):
    words, command = shlex.split(example.partition(" > ")[0])[1:], root
    while words and isinstance(command, click.Group):
        command = command.get_command(click.Context(command), words.pop(0))
    assert command.make_context("bd", words, obj=App()).args == []


def test_commands_that_are_not_offered_say_what_to_use(bd):
    absent = set(NOT_OFFERED) - set(root.list_commands(click.Context(root)))
    assert {"sql", "vc", "jira"} <= absent
    for name in [*absent, "migrate"]:
        complaint = bd.fails(name, "anything", "--any-flag")
        assert "is not offered" in complaint
        assert "Hint: " in complaint


def test_the_shell_completes_commands_flags_and_ids(bd):
    skip_on_windows("bash")
    issue = bd.create("One")
    (bd.path / "completion").write_text(bd.run("completion", "bash"))
    script = """source completion
        ask() {
            COMP_WORDS=(bd "$@") COMP_CWORD=$# COMPREPLY=()
            _bd_completion "$BD"; echo $COMPREPLY
        }
        ask show t-; ask config set-m; ask create --prio"""
    done = subprocess.run(
        ["bash", "-c", script], cwd=bd.path, env=os.environ | {"BD": BD}, capture_output=True
    )
    assert done.stdout.decode().split() == [issue, "set-many", "--priority"]


def test_a_closed_pipe_is_silent_and_the_write_stands(bd):
    reader, writer = os.pipe()
    os.close(reader)
    process = bd.start("create", "unheard", stdout=writer)
    os.close(writer)
    assert process.communicate()[1] == ""
    assert len(bd.json("list")) == 1


def on_terminal(clone, *arguments, env=None):
    pty = pytest.importorskip("pty")
    screen, device = pty.openpty()
    process = clone.start(
        *arguments, stdout=device, stderr=device, env={"TERM": "xterm", **(env or {})}
    )
    os.close(device)
    shown = b""
    with open(screen, "rb", buffering=0) as file:
        while True:
            try:
                shown += (chunk := file.read(65536))
            except OSError:
                break
            if not chunk:
                break
    process.wait()
    return shown.decode()


@pytest.mark.parametrize("line", ["show t-1", "show t-1 --json", "export", "prime"])
def test_users_text_cannot_steer_a_terminal(bd, line):
    bd.create("title", "--id", "t-1", "-d", HOSTILE)
    bd.run("remember", HOSTILE, "--key", "k")
    shown = on_terminal(bd, *line.split(), "--no-color")
    assert "owned" in shown
    assert not set(shown) & set("\x1b\x07\x9b\u202e")
    if "json" in line or line == "export":
        record = json.loads(shown)
        assert (record[0] if "json" in line else record)["description"] == HOSTILE


@pytest.mark.parametrize(
    ("env", "is_coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"CLICOLOR": "0"}, False)]
)
def test_colour_is_for_terminals_that_want_it(bd, env, is_coloured):
    assert ("\x1b[31m" in on_terminal(bd, "sql", env=env)) == is_coloured
    assert "\x1b" not in bd.fails("sql")


def test_columns_align_whatever_their_colour_or_script():
    lines = terminal.aligned([(terminal.marked("日本", ["red"]), "x"), ("e\u0301", "y")])
    assert [terminal.render(line, is_coloured=False) for line in lines] == [
        "日本  x",
        "e\u0301     y",
    ]


def test_long_work_draws_a_bar_only_on_a_terminal(monkeypatch, capsys):
    skip_on_windows("a console")
    monkeypatch.setattr("beadlog.cli.render.progress.DELAY_S", 0)
    monkeypatch.setenv("TERM", "xterm")
    for is_terminal in (False, True):
        monkeypatch.setattr("sys.stderr.isatty", lambda answer=is_terminal: answer)
        with App().output.progress("Importing [x]", 4) as advance:
            advance(1), advance(1)
        drawn = capsys.readouterr().err
        assert ("Importing [x]" in drawn and "50%" in drawn) if is_terminal else drawn == ""
