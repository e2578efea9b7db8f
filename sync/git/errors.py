"""Turns what git said into one line with the cause, and never a credential."""

import re

from beadlog.sync.git.process import Answer
from beadlog.sync.mailbox import RemoteFailure

KEPT = "your changes are kept for the next sync"
USE_BRANCHES = "run `bd config set sync.ref-prefix refs/heads/beads`"
_MAX_REASON_CHARS = 300
_ASKING = r"(?i)askpass|credential|username for|password for"
_DENIED = (
    r"(?i)authentication|could not read (username|password)|permission denied \(|passphrase"
    r"|host key verification|terminal prompts disabled|error: 40[13]|access denied"
)
_TRACE = r".*(\d\d:\d\d:\d\d\.\d{6} | trace: )"
_CORRUPT = r"corrupt|inflate: |bad object|missing necessary objects|object file .* is empty"
_FSCK = "a repository is damaged: `git fsck`, here and on the remote, says which"
_CAUSE = r"(fatal|error|ssh|remote): |.*Permission denied|Host key"
_PROGRESS = r"remote:( Enumerating| Counting| Compressing| Total| Resolving|$)"


def without_credentials(text: str) -> str:
    text = re.sub(r"(?<=://)[^\s]*@", "", text)
    text = re.sub(r"(://[^\s?']*)\?[^\s']*", r"\1", text)
    return re.sub(r"(?<![^\s'])[^\s'/:@]+:[^\s'/@]+@", "", text)


def unreachable(verb: str, label: str, answer: Answer, timeout_s: float) -> RemoteFailure:
    started = [line for line in answer.err.splitlines() if " trace: run_command: " in line]
    if answer.code is None:
        if started and re.search(_ASKING, started[-1]):
            return _denied(label, f"the password program gave no answer in {timeout_s:g} s")
        return RemoteFailure(
            f"cannot {verb} {label}: timed out after {timeout_s:g} s of silence; "
            "the remote hangs, or waits for authentication",
            hint=f"{KEPT}; on a slow link, `bd config set sync.timeout 300`",
            code="timeout",
        )
    lines = _said(answer)
    if denial := next((line for line in lines if re.search(_DENIED, line)), None):
        return _denied(label, _shortened(denial))
    is_corrupt = any(re.search(_CORRUPT, line) for line in lines)
    return RemoteFailure(
        f"cannot {verb} {label}: {_reason(lines) or f'git exited with {answer.code}'}",
        hint=f"{KEPT}; {_FSCK if is_corrupt else 'check that `git ls-remote` reaches it'}",
        code="unreachable",
    )


def refused(
    label: str, ref: str, summary: str, answer: Answer, *, is_forced: bool
) -> RemoteFailure:
    said = _reason([line for line in _said(answer) if line.startswith("remote: ")])
    if re.search(_CORRUPT, f"{summary} {said}"):
        way_out = _FSCK
    elif is_forced:
        way_out = "allow that ref to be force-pushed and deleted, then try again"
    elif ref.startswith("refs/heads/"):
        way_out = "allow pushes to that branch, or carry the events with `bd bundle create FILE`"
    else:
        way_out = f"if it takes only branches, {USE_BRANCHES}"
    return RemoteFailure(
        f"{label} refused {ref}: {_shortened(summary)}{f': {said}' if said else ''}",
        hint=f"{KEPT}; {way_out}",
        code="push_refused",
    )


def hidden(label: str, ref: str) -> RemoteFailure:
    way_out = "" if ref.startswith("refs/heads/") else f", or {USE_BRANCHES}"
    return RemoteFailure(
        f"{label} took {ref} but does not show it, so no clone can fetch these events",
        hint=f"{KEPT}; take it out of the host's uploadpack.hideRefs{way_out}",
        code="hidden_refs",
    )


def _denied(label: str, reason: str) -> RemoteFailure:
    return RemoteFailure(
        f"authentication to {label} failed: {reason}",
        hint=f"{KEPT}; set up a credential helper or ssh-agent, so that git need not ask",
        code="authentication",
    )


def _said(answer: Answer) -> list[str]:
    lines = (line.strip() for line in answer.err.splitlines() if not re.match(_TRACE, line))
    return [line for line in lines if line and not re.match(_PROGRESS, line)]


def _reason(lines: list[str]) -> str:
    causes = [line for line in lines if re.match(_CAUSE, line)] or lines
    if not causes:
        return ""
    following = lines[lines.index(causes[0]) + 1 :][:1] if causes[0].endswith(":") else []
    return _shortened(" ".join([causes[0], *following]))


def _shortened(line: str) -> str:
    line = re.sub(r"^((fatal|error|remote): )+", "", line[: 10 * _MAX_REASON_CHARS])
    return without_credentials(line)[:_MAX_REASON_CHARS]
