"""Which remotes a workspace has, and the mailboxes behind each."""

import os
import re
from typing import NamedTuple

from beadlog.eventstore.disk import read_file
from beadlog.eventstore.errors import Refusal
from beadlog.projections.values.durations import parse_duration_ns
from beadlog.projections.workspace import Workspace
from beadlog.sync.bookmarks import load_note, save_note, sync_folder
from beadlog.sync.git.errors import without_credentials
from beadlog.sync.git.mailbox import GitMailbox
from beadlog.sync.git.process import TIMEOUT_S, Git
from beadlog.sync.git.refs import ref_names
from beadlog.sync.git.remote import HERE, GitRemote
from beadlog.sync.local_clone import neighbour_at
from beadlog.sync.mailbox import Mailbox

ORIGIN = "origin"
SECTION = "sync.remotes"
CHOICE = "default"
"""The note that names the remote which the settings last chose."""
_DOLT_SCHEMES = ("dolthub://", "aws://", "gs://", "s3://", "oci://", "az://")


class Remote(NamedTuple):
    name: str
    target: str
    """What git is given: a git remote's name, or a URL."""

    @property
    def label(self) -> str:
        return "this repository" if self.target == HERE else without_credentials(self.name)


class Route(NamedTuple):
    mailbox: Mailbox
    may_push: bool


def routes(workspace: Workspace, wanted: str | None = None) -> list[Route]:
    """`routes_to` the remote that a name or URL means, or else the default one."""
    return routes_to(workspace, find_remote(workspace, wanted))


def routes_to(workspace: Workspace, remote: Remote | None) -> list[Route]:
    """The mailboxes that a sync with one remote visits, in order. Usually there is one."""
    found = []
    if remote is not None:
        if neighbour := neighbour_of(workspace, remote):
            found.append(Route(neighbour, may_push=False))
        places = places_of(workspace, remote)
        for place in places:
            found.append(Route(mailbox_of(workspace, place), len(places) == 1 or place != remote))
    # A mirror's own refs are only copies, which its next fetch or push overwrites.
    is_mirror = remote and "refs/*:refs/*" in _section(_git_config(workspace), remote.target)
    if not (is_mirror or (remote and remote.target == HERE)) and is_pushed_into(workspace):
        # First, to pass on what was left here; last, to leave here what the remote had.
        here = mailbox_of(workspace, Remote(HERE, HERE))
        may_leave = workspace.checkout is not None and workspace.checkout.is_writable
        return [Route(here, may_push=False), *found, Route(here, may_push=may_leave)]
    return found


def places_of(workspace: Workspace, remote: Remote) -> list[Remote]:
    """The remote, followed by the other URLs that git would push to for it, if there are any."""
    # Each is a mailbox of its own, since what is pushed to one need not appear in another.
    text = _git_config(workspace)
    section = _section(text, remote.target)
    has_several = len(re.findall(r"(?im)^\s*url\s*=", section)) > 1
    if not (section and (has_several or re.search(r"(?i)pushurl|pushinsteadof", text))):
        return [remote]
    git = git_of(workspace)
    fetched = git.local("remote", "get-url", "--", remote.target).splitlines()
    pushed = git.local("remote", "get-url", "--push", "--all", "--", remote.target).splitlines()
    return [remote] if pushed == fetched else [remote, *(Remote(url, url) for url in pushed)]


def neighbour_of(workspace: Workspace, remote: Remote) -> Mailbox | None:
    """The logs of a remote that is another clone on this machine."""
    return neighbour_at(workspace, _path_of(workspace, remote), remote.label)


def note_visit(workspace: Workspace, remote: Remote) -> None:
    """Remember at which URL a sync found the remote."""
    save_note(workspace, *_url_note(workspace, remote))


def has_moved(workspace: Workspace, remote: Remote) -> bool:
    """Whether its URL changed since the last sync, whose bookmarks are then about another place."""
    name, url = _url_note(workspace, remote)
    return load_note(workspace, name) not in ("", url)


def find_remote(
    workspace: Workspace, wanted: str | None = None, *, adopt_origin: bool = True
) -> Remote | None:
    """The remote that a name or URL means; with neither, the default one, if there is one."""
    added = workspace.config.section(SECTION)
    is_typed = bool(wanted)
    if not (wanted := wanted or workspace.config.get("sync.remote")):
        default = _default_remote(workspace, added, adopt_origin=adopt_origin)
        if default and default.name not in added:
            _check_fallback(workspace, default)
        return default
    if wanted in added:
        return Remote(wanted, checked_url(added[wanted]))
    if wanted == HERE or _section(_git_config(workspace), wanted) or wanted in git_urls(workspace):
        return Remote(wanted, checked_url(wanted))
    start = workspace.location.start if is_typed else os.path.dirname(workspace.location.files_dir)
    if os.path.exists(path := os.path.normpath(os.path.join(start, wanted))):
        return Remote(path, path)
    refuse_libpq_settings(wanted)
    if re.search(r"[:/\\]", wanted):
        return Remote(wanted, checked_url(wanted))
    raise Refusal(
        f"there is no remote called {wanted!r}",
        hint="`bd dolt remote list` shows the remotes; `bd dolt remote add NAME URL` adds one",
    )


def note_choice(workspace: Workspace, default: Remote) -> None:
    """Remember the default remote, if beadlog's settings chose it and not just git's."""
    settings = workspace.config.values
    is_added = f"{SECTION}.{default.name}" in settings
    is_for_one_call = workspace.config.get("sync.remote") != settings.get("sync.remote")
    if (is_added or "sync.remote" in settings) and not is_for_one_call:
        save_note(workspace, CHOICE, without_credentials(default.target))


def _check_fallback(workspace: Workspace, fallback: Remote) -> None:
    """`git clean` and `git reset` undo settings. That must not send private issues to origin."""
    chosen = load_note(workspace, CHOICE)
    if chosen not in ("", fallback.target, without_credentials(_url_of(workspace, fallback))):
        raise Refusal(
            f"this clone was set to sync with {chosen}, and that setting is gone",
            hint="`git clean` or `git reset` may have undone it; `bd config set sync.remote R` "
            f"chooses again, where R is that remote or {fallback.name}",
        )


def refuse_libpq_settings(given: str) -> None:
    """Such as `host=db password=x`, which no message may quote."""
    if re.match(r"\s*\w+\s*=", given):
        raise Refusal(
            "a list of settings names no remote or server",
            hint="give a URL; a server's is postgresql://USER@HOST/DATABASE, with PGPASSWORD set",
        )


def checked_url(url: str) -> str:
    """The URL as git spells it. It may come from a tracked file, and so from anyone."""
    shown = without_credentials(url)
    if url.startswith(_DOLT_SCHEMES):
        raise Refusal(
            f"{shown} is a Dolt remote, and beadlog syncs through git",
            hint="name a git remote or URL: `bd config set sync.remote origin`",
        )
    if not url or url.startswith(("-", "ext::", "fd::")) or not url.isprintable():
        raise Refusal(f"{shown!r} is not a git URL", hint="give a URL, a path or a remote's name")
    return re.sub(r"^git\+(?=(https?|ssh|file)://)", "", url)


def git_urls(workspace: Workspace) -> dict[str, str]:
    """The repository's own remotes, each with its first URL."""
    if workspace.checkout is None:
        return {}
    query = ("config", "-z", "--get-regexp", r"^remote\..*\.url$")
    entries = (e.partition("\n") for e in git_of(workspace).local(*query, check=False).split("\0"))
    urls: dict[str, str] = {}
    for key, _, url in entries:
        if url:
            urls.setdefault(key[len("remote.") : -len(".url")], url)
    return urls


def is_pushed_into(workspace: Workspace) -> bool:
    """Whether another clone uses this repository as its remote."""
    if (checkout := workspace.checkout) is None:
        return False
    # Branches are left out: the user may have checked ours out, just to look.
    prefix = ref_names(workspace.location, workspace.config).read[0]
    if prefix.startswith("refs/heads/"):
        return False
    if os.path.isdir(os.path.join(checkout.common_dir, "reftable")):
        return bool(git_of(workspace).local("for-each-ref", "--count=1", prefix))
    packed = read_file(os.path.join(checkout.common_dir, "packed-refs")) or b""
    is_loose = any(names for _, _, names in os.walk(os.path.join(checkout.common_dir, prefix)))
    return is_loose or f" {prefix}/".encode() in packed


def mailbox_of(workspace: Workspace, remote: Remote, key: str | None = None) -> GitMailbox:
    names = ref_names(workspace.location, workspace.config)
    key = key or names.key_for(remote.name)
    checkout = workspace.checkout
    if checkout is None:
        folder = os.path.join(sync_folder(workspace), f"{key}.git")
        git = git_of(workspace, folder)
        link = GitRemote.in_new_repository(git, remote.target, remote.label)
    elif checkout.is_writable:
        link = GitRemote(git_of(workspace), checkout.common_dir, remote.target, remote.label)
    else:
        # As in an agent's sandbox. The repository still lends its remotes and credentials.
        git, folder = git_of(workspace), os.path.join(sync_folder(workspace), "stand-in.git")
        git.options += ["-c", f"include.path={os.path.join(checkout.common_dir, 'config')}"]
        link = GitRemote.in_new_repository(git, remote.target, remote.label, folder)
    link.is_served_here = _is_plain_path(workspace, remote)
    return GitMailbox(link, key, names)


def _is_plain_path(workspace: Workspace, remote: Remote) -> bool:
    """Whether it is a folder, with no program of the user's choice to read it."""
    if "uploadpack" in _section(_git_config(workspace), remote.target).lower():
        return False
    # A bare word may be a remote that another config file defines, whatever folder has that name.
    url = _url_of(workspace, remote).removeprefix("file://")
    is_path = os.path.isabs(url) or url.startswith(".")
    return is_path and os.path.isdir(_path_of(workspace, remote))


def _path_of(workspace: Workspace, remote: Remote) -> str:
    return os.path.join(_top(workspace), _url_of(workspace, remote).removeprefix("file://"))


def git_of(workspace: Workspace, folder: str | None = None) -> Git:
    progress = workspace.surroundings.progress
    return Git(folder or _top(workspace), workspace.environ, _timeout_s(workspace), progress)


def _top(workspace: Workspace) -> str:
    return workspace.checkout.root if workspace.checkout else workspace.location.start


def _url_of(workspace: Workspace, remote: Remote) -> str:
    section = _section(_git_config(workspace), remote.target)
    url = re.search(r"(?im)^\s*url\s*=\s*(.*?)\s*$", section)
    return url[1] if url else remote.target


def _url_note(workspace: Workspace, remote: Remote) -> tuple[str, str]:
    key = ref_names(workspace.location, workspace.config).key_for(remote.name)
    return f"{key}.url", without_credentials(_url_of(workspace, remote))


def _default_remote(
    workspace: Workspace, added: dict[str, str], *, adopt_origin: bool
) -> Remote | None:
    if adopt_origin and ORIGIN not in added and _section(_git_config(workspace), ORIGIN):
        return Remote(ORIGIN, ORIGIN)
    known = added or {name: name for name in (git_urls(workspace) if adopt_origin else ())}
    if ORIGIN not in known and len(known) > 1:
        raise Refusal(
            f"there are several remotes ({', '.join(sorted(known))}) and none is {ORIGIN}",
            hint="choose with --remote NAME, or for good with `bd config set sync.remote NAME`",
        )
    name = ORIGIN if ORIGIN in known else next(iter(known), None)
    return Remote(name, checked_url(known[name])) if name else None


def _timeout_s(workspace: Workspace) -> float:
    given = workspace.config.get("sync.timeout") or str(TIMEOUT_S)
    seconds = parse_duration_ns(given, "sync.timeout", bare_unit="s") / 1e9
    if not seconds:
        raise Refusal(f"sync.timeout is {given!r}", hint="give the seconds, such as 120")
    return seconds


def _git_config(workspace: Workspace) -> str:
    """Only a shortcut that spares the usual sync a process: git has the last word on remotes."""
    checkout = workspace.checkout
    return os.fsdecode((checkout and read_file(os.path.join(checkout.common_dir, "config"))) or b"")


def _section(config: str, name: str) -> str:
    bodies = re.findall(rf'(?ms)^\[remote "{re.escape(name)}"\](.*?)(?=^\[|\Z)', config)
    return body if re.search(r"(?im)^\s*url\s*=", body := "".join(bodies)) else ""
