"""Errors that are meant for a user: each names its cause and says what to do next."""


class Failure(Exception):
    """The base of every error that beadlog raises on purpose."""

    exit_code = 1

    def __init__(self, message: str, *, hint: str = "", code: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.code = code


class Refusal(Failure):
    """A request that is not allowed. Nothing was written."""


class Damage(Failure):
    """Acknowledged bytes are missing or altered."""

    def __init__(self, path: str, offset: int, problem: str) -> None:
        super().__init__(
            f"{path} is damaged at offset {offset}: {problem}",
            hint="the file was left as it is; `bd doctor --fix` restores or salvages it",
            code="damaged",
        )
        self.path = path
        self.offset = offset
        self.problem = problem


class NewerFormat(Failure):
    def __init__(self, source: str, version: int) -> None:
        super().__init__(
            f"{source} has format version {version}, which is newer than this beadlog reads",
            hint="upgrade beadlog",
            code="newer_format",
        )


class BadEvents(Failure):
    """Events from elsewhere that do not verify. None of them was adopted."""


class MissingCauses(BadEvents):
    """Sound events that rest on others which this clone does not have."""


class StorageFailure(Failure):
    def __init__(self, action: str, error: OSError) -> None:
        place = f" ({error.filename})" if error.filename else ""
        super().__init__(
            f"cannot {action}: {error.strerror or error}{place}",
            hint="nothing was lost; check the free space and the permissions, then try again",
            code="storage",
        )


def named_cause(error: Exception) -> Failure | None:
    """The error as a user should hear of it, or None if only a bug can explain it."""
    if isinstance(error, Failure):
        return error
    if isinstance(error, OSError):
        return StorageFailure("go on", error)
    if isinstance(error, MemoryError) or error.args == ("can't start new thread",):
        hint = "allow it more memory, or give it less at a time, as by splitting an import"
        return Failure("ran out of memory", hint=hint, code="out_of_memory")
    if isinstance(error, UnicodeEncodeError) and error.encoding == "utf-8":
        return Refusal("an argument is not valid UTF-8", hint="check the terminal's encoding")
    return None
