"""Questions to GitHub, through the `gh` program. Never call these while the lock is held."""

import re
import subprocess
from collections.abc import Mapping
from datetime import datetime
from typing import TypeVar

from msgspec import Struct, json
from msgspec.structs import replace

from beadlog.eventstore.errors import Failure

T = TypeVar("T")

TIMEOUT_S = 30.0
_RECENT_RUNS = 50
# These colour gh's JSON, whatever NO_COLOR says, or bury its errors in a trace.
_FOR_PEOPLE = ("CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_DEBUG", "DEBUG")
_RUN_FIELDS = "databaseId,name,status,conclusion,createdAt,workflowName,headBranch,headSha"
_BRANCH_RUN_FIELDS = (
    "databaseId,displayTitle,headBranch,headSha,name,status,conclusion,"
    "createdAt,updatedAt,workflowName,url"
)
_REPO = re.compile(r"\w[\w.:-]*/(?:\w[\w.-]*/)?[\w.-]+", re.ASCII)


class GitHubFailure(Failure):
    """`gh` gave no usable answer."""


class Absent(GitHubFailure):
    """GitHub has no such run or pull request."""


class Run(Struct, rename="camel"):
    status: str = ""
    conclusion: str | None = None
    name: str = ""
    database_id: int = 0
    workflow_name: str = ""
    head_branch: str = ""
    head_sha: str = ""
    created_at: datetime | None = None


class PullRequest(Struct):
    state: str
    title: str = ""


class GitHub:
    def __init__(
        self, folder: str, environ: Mapping[str, str], timeout_s: float = TIMEOUT_S
    ) -> None:
        self._folder = folder
        self._environ = {name: value for name, value in environ.items() if name not in _FOR_PEOPLE}
        self._environ |= {"GH_PROMPT_DISABLED": "1", "NO_COLOR": "1"}
        self._timeout_s = timeout_s

    def run(self, run_id: str, repo: str) -> Run:
        words = ["run", "view", _operand(run_id), "--json", "status,conclusion,name"]
        return self._ask(words, repo, Run)

    def runs_of(self, workflow: str, repo: str) -> list[Run]:
        """The newest first."""
        words = ["run", "list", "--workflow", _operand(workflow), "--json", _RUN_FIELDS]
        return self._ask([*words, "--limit", str(_RECENT_RUNS)], repo, list[Run])

    def runs_on(self, branch: str, limit: int, repo: str, workflow: str = "") -> list[Run]:
        words = ["run", "list", "--json", _BRANCH_RUN_FIELDS, "--limit", str(limit)]
        words += ["--workflow", _operand(workflow)] if workflow else []
        return self._ask(
            [*words, "--branch", _operand(branch)] if branch else words, repo, list[Run]
        )

    def runs_of_file(self, branch: str, limit: int, repo: str, file: str) -> list[Run]:
        """Named after their workflow's file, which a listing does not tell."""
        try:
            runs = self.runs_on(branch, limit, repo, file)
        except Absent:
            return []
        return [replace(run, workflow_name=file) for run in runs]

    def pull_request(self, number: str, repo: str) -> PullRequest:
        words = ["pr", "view", _operand(number), "--json", "state,title"]
        return self._ask(words, repo, PullRequest)

    def checked_out(self) -> tuple[str, str]:
        """The current branch and commit, each empty if there is none."""
        branch = self._git("symbolic-ref", "-q", "--short", "HEAD")
        return branch, self._git("rev-parse", "--verify", "HEAD")

    def tags(self) -> list[str]:
        return self._git("for-each-ref", "--format=%(refname:strip=2)", "refs/tags").split()

    def _git(self, *words: str) -> str:
        done = self._execute(["git", *words])
        return "" if done.returncode else done.stdout.decode(errors="replace").strip()

    def _ask(self, words: list[str], repo: str, shape: type[T]) -> T:
        if repo and not _REPO.fullmatch(repo):
            hint = "the metadata key repo is [HOST/]OWNER/REPO"
            raise Failure(f"invalid repo {repo[:80]!r}", hint=hint)
        done = self._execute(["gh", *words, *(("--repo", repo) if repo else ())])
        name = " ".join(["gh", *words[:2]])
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())[:300]
            is_absent = self._is_absent(said, repo)
            message = f"{name} failed: {said or f'exit code {done.returncode}'}"
            raise (Absent if is_absent else GitHubFailure)(message, hint="try `gh auth status`")
        try:
            return json.decode(done.stdout, type=shape)
        except (ValueError, RecursionError) as error:
            message = f"cannot parse the output of {name}: {error}"
            raise GitHubFailure(message, hint="check `gh --version`") from None

    def _is_absent(self, said: str, repo: str) -> bool:
        """GitHub also answers 404 for all that is in a repository which the user may not see."""
        if "HTTP 404" in said:
            probe = ["gh", "run", "list", "--limit", "1", *(("--repo", repo) if repo else ())]
            return not self._execute(probe).returncode
        return "not found" in said.lower() or "Could not resolve to a PullRequest" in said

    def _execute(self, command: list[str]) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                command,
                cwd=self._folder,
                env=self._environ,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=self._timeout_s,
            )
        except subprocess.TimeoutExpired:
            message = f"{command[0]} gave no answer in {self._timeout_s:g} s"
            raise GitHubFailure(message, hint="check the network") from None
        except OSError as error:
            message = f"cannot run {command[0]}: {error.strerror}"
            raise GitHubFailure(message, hint=f"install {command[0]} on the PATH") from None


def _operand(text: str) -> str:
    """Gates arrive from other clones, so their text must never be read as an option."""
    if text.startswith("-") or not text.isprintable():
        hint = "give a number or a name with `bd update ID --await-id`"
        raise Failure(f"{text[:80]!r} cannot be passed to gh", hint=hint)
    return text
