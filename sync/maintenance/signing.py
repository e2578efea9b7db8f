"""Signs anchors and checks their signatures, through `ssh-keygen -Y`."""

import os
import subprocess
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
    allowed = None if allowed_signers is None else read_text(allowed_signers)
    if not anchor.signature:
        if allowed is None:
            return None
        raise BadSignature("the anchor is not signed")
    with TemporaryDirectory() as folder:
        signature = ("-s", _written(folder, "signature", anchor.signature))
        message = anchor.signed_bytes
        if _ssh_keygen(message, "check-novalidate", "-n", NAMESPACE, *signature).returncode:
            raise BadSignature("the anchor's signature does not match its content")
        if allowed is None:
            return None
        # A copy, because ssh-keygen reads neither a BOM nor UTF-16.
        files = (*signature, "-f", _written(folder, "allowed", allowed))
        for name in _ssh_keygen(b"", "find-principals", *files).stdout.decode().splitlines():
            if not _ssh_keygen(message, "verify", "-n", NAMESPACE, "-I", name, *files).returncode:
                return name
    raise BadSignature(f"the anchor was signed with a key that {allowed_signers} does not allow")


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
