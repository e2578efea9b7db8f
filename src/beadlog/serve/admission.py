"""The Host check, which keeps web pages out by DNS rebinding, and bearer tokens."""

import hmac
import re
import time
from hashlib import sha256

from beadlog.eventstore.errors import Refusal
from beadlog.projections.project.textfiles import decode_text
from beadlog.serve.log import warn
from beadlog.serve.options import Options, ip_of

MAX_TOKEN_FILE_BYTES = 1 << 20
_REREAD_S = 1.0


class Hosts:
    def __init__(self, options: Options) -> None:
        bound = options.address[0]
        names = ("localhost", "127.0.0.1", "::1", str(bound), *options.allowed_hosts)
        self._names = set(map(_spelling, names))
        self._takes_any_ip = bound.is_unspecified

    def allows(self, header: str) -> bool:
        name = re.sub(r":[0-9]*$", "", header)
        if name in self._names or _spelling(name) in self._names:
            return True
        return self._takes_any_ip and ip_of(name) is not None


class Tokens:
    def __init__(self, path: str) -> None:
        self._path = path
        self._digests = self._read()
        self._read_at = time.monotonic()

    def allows(self, header: str) -> bool:
        if time.monotonic() - self._read_at >= _REREAD_S:
            self._read_at = time.monotonic()
            try:
                self._digests = self._read()
            except Refusal as refusal:
                warn(f"{refusal.message}; the former tokens stay in force")
        scheme, _, token = header.partition(" ")
        # Digests are all of one length, and each is compared, so the time tells nothing.
        given = sha256(token.strip(" ").encode("latin-1")).digest()
        matches = [hmac.compare_digest(given, digest) for digest in self._digests]
        return scheme.lower() == "bearer" and any(matches)

    def _read(self) -> list[bytes]:
        hint = "put one token on each line of it"
        try:
            with open(self._path, "rb") as file:
                data = file.read(MAX_TOKEN_FILE_BYTES + 1)
        except OSError as error:
            message = f"cannot read the token file {self._path}: {error.strerror}"
            raise Refusal(message, hint=hint) from None
        if len(data) > MAX_TOKEN_FILE_BYTES:
            raise Refusal(f"the token file {self._path} is over 1 MiB", hint=hint)
        lines = map(str.strip, decode_text(data, self._path).splitlines())
        if not (tokens := list(filter(None, lines))):
            raise Refusal(f"the token file {self._path} is empty", hint=hint)
        return [sha256(token.encode()).digest() for token in tokens]


def _spelling(host: str) -> str:
    return str(ip_of(host) or host.lower())
