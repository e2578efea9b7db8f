"""Signatures of transactions, in OpenSSH's format. libsodium does all the cryptography.

Every event of a signed transaction names the key inside its hash, and the last holds the
signature. So a signature can be neither removed nor moved without that showing.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace
from nacl.bindings import crypto_hash_sha512, crypto_sign_open
from nacl.exceptions import BadSignatureError

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import SIGNATURE_MAGIC, Event

NAMESPACE = b"beadlog-event"
ED25519 = b"ssh-ed25519"
KEY_BYTES, SIGNATURE_BYTES = 32, 64
_VERSION = 1


def ssh_strings(*values: bytes) -> bytes:
    """As SSH lays out its fields: each after its length."""
    return b"".join([len(value).to_bytes(4) + value for value in values])


_KEY_START = ssh_strings(ED25519) + KEY_BYTES.to_bytes(4)
_SETTINGS = ssh_strings(NAMESPACE, b"", b"sha512")
_SIGNED_START = SIGNATURE_MAGIC + _SETTINGS


class Signer(NamedTuple):
    key: bytes
    """The public key, as SSH sends it."""
    sign: Callable[[bytes], bytes]
    """Gives the bare Ed25519 signature of some bytes."""

    def signed(self, stream: str, event: Event) -> Event:
        signature = _envelope(self.key) + self.sign(_signed_bytes(stream, event.hash))
        # Checked on write, because a wrong one would be damage for ever.
        if not matches(stream, event.hash, self.key, signature):
            raise Refusal(
                "cannot sign: the signature does not match the key",
                hint="nothing was written; check the key with `ssh-keygen -y -f FILE`",
                code="signing",
            )
        return replace(event, parts=replace(event.parts, signature=signature))


def is_ed25519(key: bytes) -> bool:
    return key[:-KEY_BYTES] == _KEY_START


def fault_of(stream: str, event: Event) -> str | None:
    """For an event that must be signed. A later release's kind of key cannot be checked here."""
    key, signature = event.header.key, event.parts.signature
    if not signature:
        return "it names a key, but its signature is gone"
    if is_ed25519(key) and not matches(stream, event.hash, key, signature):
        return "its signature is not the one that its key made for it"
    return None


# A sync checks a batch as it reads it, and again under the writers' lock.
@lru_cache(maxsize=1 << 16)
def matches(stream: str, event_hash: bytes, key: bytes, signature: bytes) -> bool:
    if (pair := for_libsodium(stream, event_hash, key, signature)) is None:
        return False
    try:
        crypto_sign_open(*pair)
    except BadSignatureError:
        return False
    return True


def for_libsodium(
    stream: str, event_hash: bytes, key: bytes, signature: bytes
) -> tuple[bytes, bytes] | None:
    """The signed message and the bare key. None if the signature is not laid out for this key."""
    if signature[:-SIGNATURE_BYTES] != _envelope(key):
        return None
    return signature[-SIGNATURE_BYTES:] + _signed_bytes(stream, event_hash), key[-KEY_BYTES:]


@lru_cache
def _envelope(key: bytes) -> bytes:
    """All of an SSH signature but its last 64 bytes, which alone depend on the message."""
    blank = ssh_strings(ssh_strings(ED25519, bytes(SIGNATURE_BYTES)))
    whole = SIGNATURE_MAGIC + _VERSION.to_bytes(4) + ssh_strings(key) + _SETTINGS + blank
    return whole[:-SIGNATURE_BYTES]


def _signed_bytes(stream: str, event_hash: bytes) -> bytes:
    message = f"{stream} {event_hash.hex()}".encode()
    return _SIGNED_START + ssh_strings(crypto_hash_sha512(message))
