"""Signs anchors and checks their signatures, through `ssh-keygen -Y`."""

import os
import re
import subprocess
from base64 import b64decode
from datetime import UTC, datetime
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.projections.audit.anchors import Anchor
from beadlog.projections.project.textfiles import read_text

NAMESPACE = "beadlog-anchor"
# Long enough to type a passphrase or touch a security key.
_TIMEOUT_S = 120


class BadSignature(Refusal):
    pass


def sign(anchor: Anchor, key: str) -> Anchor:
    """`key` is a private key's file, or the public one's if ssh-agent holds the key."""
    key = os.path.abspath(os.path.expanduser(key))
    if not os.path.isfile(key):
        raise Refusal(f"cannot sign with {key}: no such file", hint="give the path of an SSH key")
    done = _ssh_keygen(anchor.signed_bytes, "sign", "-n", NAMESPACE, "-f", key)
    if done.returncode:
        raise Refusal(
            f"cannot sign with {key}: {_complaint(done)}",
            hint="give a private SSH key, or `ssh-add` it and give its .pub file",
        )
    return replace(anchor, signature=done.stdout.decode().replace("\r\n", "\n"))


def signer_of(anchor: Anchor, allowed_signers: str | None) -> str | None:
    """Who signed, by the allowed-signers file; None without one. Raises `BadSignature`."""
    return signer_and_lapse(anchor, allowed_signers)[0]


def signer_and_lapse(anchor: Anchor, allowed_signers: str | None) -> tuple[str | None, bool]:
    """As `signer_of`, and whether the key was allowed at the anchor's date but is not today."""
    allowed = None if allowed_signers is None else read_text(allowed_signers)
    if not anchor.signature:
        if allowed is None:
            return None, False
        raise BadSignature("the anchor is not signed")
    with TemporaryDirectory() as folder:
        signature = ("-s", _written(folder, "signature", anchor.signature))
        message = anchor.signed_bytes
        if _ssh_keygen(message, "check-novalidate", "-n", NAMESPACE, *signature).returncode:
            raise BadSignature("the anchor's signature does not match its content")
        if allowed is None:
            return None, False
        for when in ((), _at_its_date(anchor)):
            # One at a time, since `find-principals` stops at the first line that has the key.
            for line in _lines_about(anchor.signature, allowed):
                options = (*signature, *when, "-f", _written(folder, "allowed", line))
                if name := _allowed_name(message, options):
                    return name, bool(when)
    raise BadSignature(f"the anchor was signed with a key that {allowed_signers} does not allow")


def _allowed_name(message: bytes, options: tuple[str, ...]) -> str | None:
    for name in _ssh_keygen(b"", "find-principals", *options).stdout.decode().splitlines():
        if not _ssh_keygen(message, "verify", "-n", NAMESPACE, "-I", name, *options).returncode:
            return name
    return None


def _lines_about(signature: str, allowed: str) -> list[str]:
    """Those with a key that the signature holds, as its own or as its certificate's authority."""
    signed = _decoded(re.sub("-----.*-----", "", signature))

    def holds_key(line: str) -> bool:
        keys = map(_decoded, re.findall(r"\bAAAA[\w+/]+=*", line))
        return any(key and key in signed for key in keys)

    return [line + "\n" for line in allowed.split("\n") if holds_key(line)]


def _decoded(base64: str) -> bytes:
    try:
        return b64decode(base64)
    except ValueError:
        return b""


def _at_its_date(anchor: Anchor) -> tuple[str, ...]:
    """In local time, since OpenSSH before 9.1 takes no zone. A date to come counts as today."""
    try:
        made = min(datetime.fromisoformat(anchor.created_at), datetime.now(UTC)).astimezone()
    except (ValueError, TypeError, OverflowError, OSError):
        return ()
    return (f"-Overify-time={made:%Y%m%d%H%M%S}",)


def _written(folder: str, name: str, text: str) -> str:
    with open(path := os.path.join(folder, name), "wb") as file:
        file.write(text.encode())
    return path


def _ssh_keygen(message: bytes, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    command = ["ssh-keygen", "-Y", *arguments]
    try:
        return subprocess.run(command, input=message, capture_output=True, timeout=_TIMEOUT_S)
    except FileNotFoundError:
        hint = "install OpenSSH 8.2 or later (the package openssh-client)"
        raise Refusal("signed anchors need ssh-keygen, which is not on PATH", hint=hint) from None
    except subprocess.TimeoutExpired:
        hint = "`ssh-add` the key first if it has a passphrase"
        raise Refusal(f"ssh-keygen gave no answer in {_TIMEOUT_S} s", hint=hint) from None


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = done.stderr.decode(errors="replace").strip().splitlines()
    return lines[-1] if lines else f"ssh-keygen exited with {done.returncode}"
