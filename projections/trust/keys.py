"""SSH keys as OpenSSH keeps them: in a private file, a `.pub` file, or ssh-agent."""

import os
from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping
from functools import lru_cache, partial
from io import BytesIO
from typing import IO

from nacl.bindings import crypto_hash_sha256, crypto_sign, crypto_sign_seed_keypair

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.signatures import (
    ED25519,
    KEY_BYTES,
    SIGNATURE_BYTES,
    Signer,
    is_ed25519,
    ssh_strings,
)
from beadlog.projections.project.textfiles import read_text

AGENT_TIMEOUT_S = 5.0
NEW_KEY_HINT = "`ssh-keygen -t ed25519` makes a key"
_PRIVATE_START = "-----BEGIN OPENSSH PRIVATE KEY-----"
_PRIVATE_MAGIC = b"openssh-key-v1\0"
_SIGN_REQUEST, _SIGN_RESPONSE = b"\x0d", b"\x0e"
_LONGEST_FIELD_BYTES = 1 << 16


def signer_from(path: str, environ: Mapping[str, str]) -> Signer:
    """If the file is a public key, or has a passphrase, ssh-agent signs. Nobody is prompted."""
    try:
        key, seed = _read(path)
    except Refusal as refusal:
        hint = "nothing was written; sign.key or BD_SIGN_KEY must be the path of an Ed25519 SSH key"
        raise Refusal(f"cannot sign: {refusal.message}", hint=hint, code="signing") from None
    if seed is None:
        return Signer(key, partial(_ask_agent, path, environ, key))
    secret = crypto_sign_seed_keypair(seed)[1]
    return Signer(key, lambda data: crypto_sign(data, secret)[:SIGNATURE_BYTES])


def public_key_in(path: str) -> bytes:
    return _read(path)[0]


def parse_public_key(line: str) -> bytes:
    """From a line as in a `.pub` file. Raises `ValueError`."""
    words = line.split()
    if len(words) < 2 or not words[0].startswith(("ssh-", "ecdsa-", "sk-")):
        raise ValueError("it is not an OpenSSH key")
    if len(line.strip().splitlines()) > 1:
        raise ValueError("it has several lines, and a public key is one")
    return _checked(_decoded(words[1]))


def spelt(key: bytes) -> str:
    return f"{ED25519.decode()} {b2a_base64(key, newline=False).decode()}"


@lru_cache
def fingerprint(key: bytes) -> str:
    """As `ssh-keygen -l` prints it."""
    return "SHA256:" + b2a_base64(crypto_hash_sha256(key)).decode().rstrip("=\n")


def _read(path: str) -> tuple[bytes, bytes | None]:
    """The public key, and the secret if the file gives it away."""
    if "PRIVATE KEY" in path or "\n" in path:
        # The usual message would print the secret.
        raise Refusal("a key itself was given in place of its file's path", hint="give the path")
    text = read_text(path).strip()
    try:
        if text.startswith(_PRIVATE_START):
            return _private(BytesIO(_decoded(text.split("-----")[2])))
        return parse_public_key(text), None
    except ValueError as error:
        raise Refusal(f"cannot use {path}: {error}", hint=NEW_KEY_HINT) from None


def _private(content: IO[bytes]) -> tuple[bytes, bytes | None]:
    """The layout is that of OpenSSH's PROTOCOL.key."""
    if content.read(len(_PRIVATE_MAGIC)) != _PRIVATE_MAGIC:
        raise ValueError("it is not an OpenSSH key")
    cipher, _derivation, _options = _field(content), _field(content), _field(content)
    content.seek(4, os.SEEK_CUR)  # The number of keys, which is always one.
    key, private = _checked(_field(content)), BytesIO(_field(content))
    if cipher != b"none":
        return key, None
    private.seek(8)  # Two numbers that test a passphrase.
    _kind, _public, secret = _field(private), _field(private), _field(private)
    if secret[KEY_BYTES:] != key[-KEY_BYTES:]:
        raise ValueError("its private and public parts do not belong together")
    return key, secret[:KEY_BYTES]


def _checked(key: bytes) -> bytes:
    if not is_ed25519(key):
        kind = _field(BytesIO(key))[:40].decode(errors="replace")
        problem = "it is cut short or altered" if kind == ED25519.decode() else f"it is {kind!r}"
        raise ValueError(f"{problem}; only a whole Ed25519 key will do")
    return key


def _decoded(text: str) -> bytes:
    try:
        return a2b_base64(text)
    except ValueError:
        raise ValueError("it is cut short or altered") from None


def _field(source: IO[bytes]) -> bytes:
    prefix = source.read(4)
    length = int.from_bytes(prefix)
    value = source.read(min(length, _LONGEST_FIELD_BYTES))
    if len(prefix) < 4 or len(value) < length:
        raise ValueError("it is cut short or altered")
    return value


def _ask_agent(path: str, environ: Mapping[str, str], key: bytes, data: bytes) -> bytes:
    import socket

    def refusal(why: str) -> Refusal:
        return Refusal(
            f"cannot sign with {path}: it is a public key or has a passphrase, and {why}",
            hint="nothing was written; `ssh-add` the key, or name a private key with no passphrase",
            code="signing",
        )

    address, family = environ.get("SSH_AUTH_SOCK"), getattr(socket, "AF_UNIX", None)
    if not address or family is None:
        raise refusal("there is no ssh-agent at SSH_AUTH_SOCK")
    no_flags = bytes(4)
    try:
        with socket.socket(family) as agent, agent.makefile("rb") as replies:
            agent.settimeout(AGENT_TIMEOUT_S)
            agent.connect(address)
            agent.sendall(ssh_strings(_SIGN_REQUEST + ssh_strings(key, data) + no_flags))
            reply = _field(replies)
    except (OSError, ValueError) as error:
        raise refusal(f"ssh-agent does not answer ({error})") from None
    if not reply.startswith(_SIGN_RESPONSE):
        raise refusal("ssh-agent does not hold it, or is locked")
    return reply[-SIGNATURE_BYTES:]
