"""New ids. They are made so that clones which cannot see each other do not choose the same."""

from __future__ import annotations

from itertools import count

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import digest
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead

DEFAULT_HASH_LENGTH = 6
LONGEST_HASH = 16
# The accepted chance that one new id equals one that another clone has minted meanwhile, if that
# clone had minted as many as this store holds.
DEFAULT_COLLISION_CHANCE = 1e-5
FOREIGN_CHILDREN_FROM = 100_000

_BASE36 = "0123456789abcdefghijklmnopqrstuvwxyz"


def clean_prefix(name: str) -> str:
    """A prefix as `bd init` makes one from a flag or a folder's name."""
    kept = "".join(c if c.isalnum() or c in "-_" else "_" for c in name.lstrip(".")).rstrip("-")
    return kept if kept[:1].isalpha() or kept[:1] == "_" else f"bd_{kept}".removesuffix("_")


def hash_length(board: Board) -> int:
    least = int(_number(board, "min_hash_length", DEFAULT_HASH_LENGTH))
    most = int(_number(board, "max_hash_length", LONGEST_HASH))
    # Whoever asks for short ids accepts bd's risk, or lowering the minimum would do nothing.
    usual = DEFAULT_COLLISION_CHANCE if least >= DEFAULT_HASH_LENGTH else 0.003
    chance, size = _number(board, "max_collision_prob", usual), board.size()
    length = min(max(least, 1), LONGEST_HASH)
    while length < min(most, LONGEST_HASH) and size > chance * 36**length:
        length += 1
    return length


def top_level_id(board: Board, prefix: str, seed: bytes) -> str:
    """`seed` is the title, description, creator, time and a random nonce."""
    if board.setting("issue_id_mode") == "counter" and prefix == board.prefix:
        return f"{prefix}-{board.state.indexes.highest_number(prefix + '-') + 1}"
    length = hash_length(board)
    for attempt in count():
        number = int.from_bytes(digest(seed + b"%d" % attempt))
        candidate = f"{prefix}-"
        for _ in range(length + attempt // 10):
            number, digit = divmod(number, 36)
            candidate += _BASE36[digit]
        if _is_unused(board, candidate):
            return candidate
    raise AssertionError("the ids grow until one is free")


def child_id(board: Board, parent: Bead, writer: bytes, seed: bytes) -> str:
    stem = parent.id + "."
    if parent.home == writer or parent.is_local:
        number = board.state.indexes.highest_number(stem, below=FOREIGN_CHILDREN_FROM) + 1
        if number < FOREIGN_CHILDREN_FROM:
            return f"{stem}{number}"
    for attempt in count():
        drawn = int.from_bytes(digest(seed + b"%d" % attempt)) % (9 * FOREIGN_CHILDREN_FROM)
        if _is_unused(board, candidate := f"{stem}{FOREIGN_CHILDREN_FROM + drawn}"):
            return candidate
    raise AssertionError("unreachable")


def has_allowed_prefix(board: Board, issue_id: str) -> bool:
    allowed = [board.prefix, *board.listed_setting("allowed_prefixes")]
    return any(issue_id.startswith(prefix.rstrip("-") + "-") for prefix in allowed)


def check_explicit_id(board: Board, issue_id: str, *, force: bool) -> None:
    if "-" not in issue_id or not issue_id.isprintable() or " " in issue_id or len(issue_id) > 255:
        raise Refusal(
            f"invalid ID format {issue_id[:300]!r}",
            hint=f"an id is a prefix, a hyphen and a name with no spaces: {board.prefix}-abc",
        )
    if not force and not has_allowed_prefix(board, issue_id):
        raise Refusal(
            f"prefix mismatch: database uses '{board.prefix}-' but ID '{issue_id}' doesn't match",
            hint="use --force, or add the prefix to the config key allowed_prefixes",
        )
    if board.by_id(issue_id):
        raise Refusal(
            f"issue {issue_id} already exists",
            hint="choose another id, or update it",
            code="already_exists",
        )


def _is_unused(board: Board, issue_id: str) -> bool:
    return not board.by_id(issue_id) and not board.formerly(issue_id)


def _number(board: Board, key: str, default: float) -> float:
    if not (text := board.setting(key)):
        return default
    try:
        number = float(text)
    except ValueError:
        return default
    return number if 0 < number < 1000 else default
