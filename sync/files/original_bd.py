"""Asks the original bd program for all that it has, since its export leaves some of that out."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from typing import IO, Any

from msgspec import Raw, json

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.events import KEY_VALUE_STEM, MEMORY_STEM
from beadlog.projections.tracker.rules.import_records import Contents, Incoming
from beadlog.projections.workspace import Workspace
from beadlog.sync.files.bd_records import parse_comments, read_records
from beadlog.sync.files.record_spool import RecordSpool

_TIMEOUT_S = 600
# Any other key may be a credential, which must not reach the log.
_CARRIED = ("issue_prefix", "issue_id_mode", "allowed_prefixes", "status.", "types.", "custom.")
_BDS_OWN = ("compact", "auto_compact", "schema_version")


def read_original(workspace: Workspace, program: str) -> Contents:
    """The issues with their comments, the memories, the key-value pairs and the settings."""
    original = _Original(workspace, program)
    if b"beadlog" in original.ask("version"):
        raise Refusal(f"{program} is beadlog itself", hint="give the path of the original bd")
    name = f"the export of {program}"
    with tempfile.TemporaryFile() as lines:
        original.ask("export", "--all", into=lines)
        lines.seek(0)
        contents = read_records(lines, name)
    contents.issues = RecordSpool(Incoming, original.with_comments(contents.issues, program))
    for key, value in original.answer(dict[str, str], "config", "list", "--json").items():
        if key.startswith(MEMORY_STEM):
            contents.memories[key.removeprefix(MEMORY_STEM)] = value
        elif key.startswith((KEY_VALUE_STEM, *_CARRIED)):
            contents.settings[key] = value
        elif not key.startswith(_BDS_OWN):
            contents.settings_left.append(key)
    return contents


def _lacks_comments(issue: Incoming) -> bool:
    return issue.comment_count > len(issue.comments)


class _Original:
    def __init__(self, workspace: Workspace, program: str) -> None:
        if (found := shutil.which(os.path.expanduser(program))) is None:
            raise Refusal(f"{program!r} is not a program", hint="give the path of the original bd")
        self._workspace, self._program = workspace, os.path.abspath(found)

    def with_comments(self, issues: Sequence[Incoming], name: str) -> Iterator[Incoming]:
        lacking = sum(map(_lacks_comments, issues))
        with self._workspace.surroundings.progress("Fetching comments", lacking) as advance:
            for issue in issues:
                if _lacks_comments(issue):
                    answer = self.answer(list[Raw] | None, "comments", "--json", "--", issue.id)
                    issue.comments = parse_comments(answer or [], f"{name} comments {issue.id}")
                    advance(1)
                yield issue

    def ask(self, *arguments: str, into: IO[bytes] | None = None) -> bytes:
        try:
            done = subprocess.run(
                [self._program, *arguments],
                cwd=os.path.dirname(self._workspace.location.files_dir),
                env=self._workspace.environ,
                stdin=subprocess.DEVNULL,
                stdout=into or subprocess.PIPE,
                stderr=subprocess.PIPE,
                timeout=_TIMEOUT_S,
                check=False,
            )
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            raise self._failure(arguments, str(error)) from None
        if done.returncode:
            if into:
                into.seek(0)
            printed = into.read(1 << 16) if into else done.stdout
            said = (done.stderr or printed).decode(errors="replace").strip()
            raise self._failure(arguments, said[:500] or f"exit status {done.returncode}")
        return done.stdout

    def answer(self, shape: Any, *arguments: str) -> Any:
        try:
            return json.decode(self.ask(*arguments), type=shape)
        except ValueError as error:
            raise self._failure(arguments, f"its answer cannot be read: {error}") from None

    def _failure(self, arguments: tuple[str, ...], cause: str) -> Refusal:
        return Refusal(
            f"`{self._program} {' '.join(arguments)}` failed: {cause}",
            hint="nothing was imported; check that the original bd works in this project",
        )
