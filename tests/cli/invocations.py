"""One working call of each command, and the project that they work on.

Tests that must hold for every command run these, so a new command is covered once it has a line.
"""

import json
import os
import shlex
import shutil

import click

from beadlog.cli.root import root
from tests.harness import Team
from tests.projections.workflows.helpers import step, write_formula

STORING = {
    "assign": "t-a ben",
    "backup restore": "../theirs.bundle",
    "batch": "--file ../script.txt",
    "bookbag accept": "t-judged",
    "bookbag import": "../bags",
    "bookbag reject": "t-judged --reason Incomplete",
    "bookbag submit": "t-a --output Done",
    "bookbag verdict": "t-judged --judge cto --verdict FAIL",
    "bootstrap": "",
    "bundle apply": "../theirs.bundle",
    "close": "t-a",
    "comment": "t-a Hello",
    "comments add": "t-a Hello",
    "comments delete": "t-b {comment}",
    "comments edit": "t-b {comment} Better",
    "config set": "custom.colour red",
    "config set-many": "custom.colour=red custom.size=9",
    "config unset": "custom.team",
    "conflicts resolve": "--all",
    "cook": "release --persist",
    "create": "New",
    "defer": "t-a",
    "delete": "t-a --force",
    "dep add": "t-a t-b",
    "dep blocks": "t-a --blocks t-b",
    "dep relate": "t-a t-b",
    "dep remove": "t-blocked t-b",
    "dep unrelate": "t-b t-twin",
    "dolt pull": "",
    "duplicate": "t-a --of t-b",
    "duplicates": "--auto-merge",
    "edit": "t-a",
    "epic close-eligible": "",
    "federation sync": "",
    "forget": "tests",
    "gate add-waiter": "{gate} ben",
    "gate check": "",
    "gate create": "--blocks t-a",
    "gate resolve": "{gate}",
    "heartbeat": "t-claimed",
    "human dismiss": "t-question",
    "human respond": "t-question --response Yes",
    "import": "../issues.jsonl",
    "kv clear": "stage",
    "kv set": "colour red",
    "label add": "t-a web",
    "label propagate": "t-epic web",
    "label remove": "t-b ui",
    "link": "t-a t-b",
    "merge-slot acquire": "",
    "mol bond": "t-a t-b",
    "mol burn": "{wisp} --force",
    "mol pour": "release",
    "mol squash": "{wisp}",
    "mol wisp create": "release",
    "mol wisp gc": "--closed --force",
    "note": "t-a Remember",
    "priority": "t-a 0",
    "promote": "t-fleeting",
    "purge": "--force",
    "q": "New",
    "ready": "--claim",
    "reclaim": "--older-than 0s",
    "redact": "{event} --reason Leaked",
    "remember": "'Deploy on Mondays'",
    "rename": "t-a t-z",
    "rename-prefix": "u",
    "reopen": "t-closed",
    "repo sync": "",
    "set-state": "t-a health=good",
    "ship": "login",
    "supersede": "t-a --with t-b",
    "swarm create": "t-epic",
    "sync": "",
    "tag": "t-a web",
    "todo add": "New",
    "todo done": "t-a",
    "unclaim": "t-claimed",
    "undefer": "t-later",
    "update": "t-a --title Changed",
}
"""Each of these adds to a log."""

OTHERS = {
    "anchor": "",
    "backup init": "../other-backup",
    "backup remove": "",
    "backup status": "",
    "backup sync": "",
    "blame": "t-a",
    "blocked": "",
    "bookbag artifact": "t-judged",
    "bookbag check": "t-accepted",
    "bookbag export": "../exported-bags",
    "bookbag history": "t-judged",
    "bookbag list": "",
    "bookbag show": "t-judged",
    "bookbag validate": "",
    "bookbag wait": "t-judged",
    "bundle create": "../ours.bundle",
    "children": "t-epic",
    "closes": "",
    "codex-hook": "SessionStart",
    "comments show": "t-b",
    "completion": "zsh",
    "config get": "custom.team",
    "config list": "",
    "config show": "",
    "config validate": "",
    "conflicts list": "",
    "conflicts show": "t-b",
    "context": "",
    "count": "",
    "cursor-hook": "sessionStart",
    "dep cycles": "",
    "dep list": "t-blocked",
    "dep tree": "t-blocked",
    "diff": "2020-01-01",
    "doctor": "",
    "dolt commit": "",
    "dolt push": "",
    "dolt remote add": "second ../remote.git",
    "dolt remote list": "",
    "dolt remote remove": "spare",
    "dolt show": "",
    "dolt status": "",
    "epic status": "",
    "events export": "",
    "events prune": "--before 1",
    "events tail": "",
    "export": "",
    "federation add-peer": "second ../remote.git",
    "federation list-peers": "",
    "federation remove-peer": "peer",
    "federation status": "",
    "formula convert": "release --stdout",
    "formula list": "",
    "formula schema": "",
    "formula show": "release",
    "gate discover": "",
    "gate list": "",
    "gate show": "{gate}",
    "graph check": "",
    "graph show": "t-epic",
    "help": "create",
    "history": "t-a",
    "hook": "post-merge",
    "hooks install": "",
    "hooks list": "",
    "hooks run": "post-merge",
    "hooks uninstall": "",
    "human list": "",
    "human stats": "",
    "info": "",
    "init": "--init-if-missing",
    "kv get": "stage",
    "kv list": "",
    "label list": "t-b",
    "label list-all": "",
    "lint": "t-question",
    "list": "",
    "log": "",
    "memories": "",
    "merge-slot check": "",
    "merge-slot create": "",
    "merge-slot release": "",
    "migrate": "--inspect",
    "mol current": "t-epic",
    "mol distill": "t-epic distilled",
    "mol last-activity": "t-epic",
    "mol progress": "t-epic",
    "mol ready": "--gated",
    "mol seed": "release",
    "mol show": "t-epic",
    "mol stale": "",
    "mol wisp list": "",
    "onboard": "",
    "orphans": "",
    "ping": "",
    "prime": "",
    "query": "status=open",
    "quickstart": "",
    "recall": "tests",
    "repair-deps": "",
    "repo add": "../ben",
    "repo list": "",
    "repo remove": "../library",
    "report": "--output ../report.html",
    "roster add": "ben --key ../ben.pub --role cto --roster ../roster.toml",
    "roster list": "--roster ../roster.toml",
    "roster revoke": "ben --roster ../roster.toml",
    "search": "Twin",
    "server status": "",
    "setup": "claude",
    "show": "t-a",
    "stale": "",
    "state get": "t-b health",
    "state list": "t-b",
    "status": "",
    "statuses": "",
    "swarm list": "",
    "swarm status": "t-epic",
    "swarm validate": "t-epic",
    "sync status": "",
    "todo list": "",
    "types": "",
    "verify": "",
    "version": "",
    "warm status": "",
    "where": "",
    "worktree create": "../second-tree",
    "worktree info": "",
    "worktree list": "",
    "worktree remove": "spare-tree",
}
"""These only read, or change files other than the logs."""

INVOCATIONS = STORING | OTHERS
LEFT_OUT = {
    *("server leave", "server use"),
    *("dolt clean-databases", "dolt killall", "dolt set", "dolt start", "dolt stop"),
    "dolt test",
    *("serve", "warm off", "warm on"),
}
"""These need a PostgreSQL, never end, act outside the project, or are always refused."""

_SETTING_UP = """
create A --id t-a
create Twin --id t-b -l ui,health:good
create Twin --id t-twin
create Blocked --id t-blocked --deps t-b
create Judged --id t-judged
create Question --id t-question -t chore -l human
create Claimed --id t-claimed
create Later --id t-later
create Closed --id t-closed -l export:login
create Epic --id t-epic -t epic
create Step --parent t-epic
create Finished --id t-finished -t epic
create Part --parent t-finished
create Fleeting --id t-fleeting --ephemeral
create Spent --id t-spent --ephemeral
close t-closed t-finished.1 t-spent
update t-claimed --claim
heartbeat t-claimed --ttl 1ms
defer t-later
dep relate t-b t-twin
gate create --blocks t-later --type bead --await-id t-closed
remember 'Tests need a database' --key tests
kv set stage beta
config set custom.team web
merge-slot create
bookbag submit t-accepted --output Done
bookbag verdict t-accepted --judge cto --verdict PASS
bookbag verdict t-accepted --judge coo --verdict PASS
bookbag accept t-accepted
bookbag submit t-judged --output Done
bookbag verdict t-judged --judge cto --verdict PASS
bookbag verdict t-judged --judge coo --verdict PASS
backup init ../backup
dolt remote add origin ../remote.git
dolt remote add spare ../remote.git
federation add-peer peer ../remote.git
repo add ../library
worktree create ../spare-tree
sync
"""


def command_names(group=root, path=()):
    """Such as "dep add", for every command that runs."""
    context = click.Context(group)
    for name in group.list_commands(context):
        command, words = group.get_command(context, name), (*path, name)
        if not isinstance(command, click.Group) or command.invoke_without_command:
            yield " ".join(words)
        if isinstance(command, click.Group):
            yield from command_names(command, words)


class Stage:
    """The project `bd`, on which every invocation works. `reset` undoes what they did."""

    def __init__(self, folder):
        self._root, self._copy = folder / "stage", folder / "copy"
        self._root.mkdir()
        self.team = team = Team(self._root)
        self.bd = team.clone("ana")
        team.project("library", prefix="lib").create("Elsewhere")
        write_formula(self.bd, "release", step("build"), step("ship", "build"))
        author = ("-c", "user.name=Ana", "-c", "user.email=ana@example.com")
        self.bd.git(*author, "commit", "--allow-empty", "-m", "Start")
        for line in _SETTING_UP.strip().splitlines():
            self.bd.run(*shlex.split(line))
        self._add_work_of(team.clone("ben"))
        self._add_files()
        self._names = {
            "comment": self.bd.json("comments", "add", "t-b", "A secret")["id"],
            "event": self.bd.json("log", "t-b", "--limit", "1")[0]["hash"],
            "gate": self.bd.json("gate", "create", "--blocks", "t-blocked")["id"],
            "wisp": self.bd.json("mol", "wisp", "release")["new_epic_id"],
        }
        self.keep()

    def keep(self):
        """From now on, `reset` comes back to this."""
        shutil.rmtree(self._copy, ignore_errors=True)
        shutil.copytree(self._root, self._copy)
        self._stamps = dict(_stamps(self._root))

    def arguments(self, name):
        return [*name.split(), *shlex.split(INVOCATIONS[name].format_map(self._names))]

    def heads(self):
        """They differ once anything was stored."""
        return [path.read_bytes() for path in sorted(self.bd.beads.glob("log/*/head"))]

    def reset(self):
        """File by file, since a log in a new folder would be another writer's."""
        now = dict(_stamps(self._root))
        changed = {path for path, _ in now.items() ^ self._stamps.items()}
        for path in sorted(changed & now.keys(), reverse=True):
            os.rmdir(path) if now[path] is None else os.remove(path)
        for path in sorted(changed & self._stamps.keys()):
            original = self._copy / os.path.relpath(path, self._root)
            os.mkdir(path) if original.is_dir() else shutil.copy2(original, path)

    def _add_work_of(self, ben):
        """A conflict that has arrived, and events that have not."""
        ben.run("sync")
        for clone, priority in ((ben, 1), (self.bd, 3)):
            clone.run("priority", "t-b", priority)
            clone.run("sync")
        ben.create("Theirs")
        ben.run("sync")
        ben.run("bundle", "create", "../theirs.bundle")
        ben.run("bookbag", "submit", "t-twin", "--output", "Done")
        ben.run("bookbag", "export", "../bags")

    def _add_files(self):
        (self._root / "ben.pub").write_text("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + "B" * 43)
        self.bd.run("roster", "add", "ben", "--key", "../ben.pub", "--roster", "../roster.toml")
        (self._root / "script.txt").write_text("close t-a\n")
        (self._root / "issues.jsonl").write_text(json.dumps({"id": "t-new", "title": "New"}))
        self.bd.env["EDITOR"] = """sh -c 'echo Edited > "$0"'"""


def _stamps(folder):
    for entry in os.scandir(folder):
        if entry.is_dir():
            yield entry.path, None
            yield from _stamps(entry.path)
        else:
            status = entry.stat()
            yield entry.path, (status.st_mtime_ns, status.st_size, status.st_mode)
