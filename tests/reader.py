"""Verifies a store by docs/format.md alone. Usage: python reader.py PATH/.beads"""

import struct
import subprocess
import sys
from base64 import b64encode, encodebytes
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from zlib import crc32

from blake3 import blake3
from msgspec import msgpack

HEADER = "previous type must_understand subject basis seen order time writer actor"
HEADER += " ends_transaction body_digest text_digest continues_transaction key"


def need(condition, problem):
    if not condition:
        raise ValueError(problem)


def summed(data):
    return data + struct.pack("<I", crc32(data))


def positions(folder):
    data = (folder / "head").read_bytes()
    slots = [slot for slot in (data[:188], data[512:700]) if slot == summed(slot[:184])]
    need(slots, f"{folder}: no slot of the head is sound")
    slot = max(slots, key=lambda slot: struct.unpack_from("<Q", slot))
    return [struct.unpack_from("<IIQQ32s32s", slot, offset) for offset in (8, 96)]


def frames(path, data):
    offset = 32
    while offset < len(data):
        prefix = data[offset : offset + 12]
        need(len(prefix) == 12 and prefix == summed(prefix[:8]), f"{path}:{offset}: bad length")
        length, checksum = struct.unpack_from("<II", prefix)
        payload = data[offset + 12 : offset + 12 + length]
        need(len(payload) == length and crc32(payload) == checksum, f"{path}:{offset}: bad frame")
        header, body, text, signature = msgpack.decode(payload)
        slots = dict(zip(HEADER.split(), msgpack.decode(header), strict=False))
        slots = {"key": b"", "signature": signature} | slots
        yield SimpleNamespace(hash=blake3(header).digest(), body=body, text=text, **slots)
        offset += 12 + length


def read_log(folder, name, position):
    first, last, size, count, digest, _ = position
    events, previous_size, running = [], 0, bytes(32)
    for number in range(first, last + 1) if size else ():
        path = folder / f"{name}-{number:06d}.seg"
        data = path.read_bytes()[: size if number == last else None]
        start = summed(b"BEADLOG\n\1\0\0\0") + summed(struct.pack("<IQ", number, previous_size))
        need(data[:32] == start, f"{path}: bad segment header")
        events += frames(path, data)
        previous_size = len(data)
    for event in events:
        running = blake3(running + event.hash).digest()
    need((len(events), running) == (count, digest), f"{folder}: {name} is not what the head says")
    return events


def is_signed(stream, event):
    """Asks ssh-keygen whether the key that the event names made its signature."""
    armour = b"-----BEGIN SSH SIGNATURE-----\n%s-----END SSH SIGNATURE-----\n"
    command = "ssh-keygen -Y verify -n beadlog-event -I signer -f signers -s event.sig"
    message = f"{stream} {event.hash.hex()}".encode()
    with TemporaryDirectory() as folder:
        Path(folder, "signers").write_bytes(b"signer ssh-ed25519 " + b64encode(event.key))
        Path(folder, "event.sig").write_bytes(armour % encodebytes(event.signature))
        done = subprocess.run(command.split(), cwd=folder, input=message, capture_output=True)
    return done.returncode == 0


def read_stream(folder):
    """A synced stream's events by hash, or ValueError."""
    if not folder.exists():
        return {}
    logs = zip(("own", "received"), positions(folder), strict=True)
    events = {event.hash: event for name, end in logs for event in read_log(folder, name, end)}
    redactions = (event for event in events.values() if event.type == "redacted")
    redacted = {(msgpack.decode(event.body)["event"], event.subject) for event in redactions}
    continued = {event.previous for event in events.values()}
    for event in events.values():
        name = event.hash.hex()
        need(blake3(event.body).digest() == event.body_digest, f"{name}: altered body")
        is_erased = not any(event.text) and (event.hash, event.subject) in redacted
        text_digest = blake3(event.text).digest() if event.text else b""
        need(text_digest == event.text_digest or is_erased, f"{name}: altered text")
        named = filter(None, (event.previous, *event.seen, *event.basis))
        need(all(each in events for each in named), f"{name}: rests on a missing event")
        need(events.get(event.previous, event).writer == event.writer, f"{name}: wrong writer")
        for earlier in map(events.get, event.basis):
            need(earlier.subject == event.subject and earlier.order < event.order, f"{name}: basis")
        need(event.ends_transaction or event.hash in continued, f"{name}: half a transaction")
        if event.key and event.ends_transaction:
            need(is_signed(folder.name, event), f"{name}: bad signature")
        else:
            need(not event.signature.startswith(b"SSHSIG"), f"{name}: a stray signature")
    return events


def titles(events):
    """A small fold, for issues that were created once: the title of each, by id."""
    ids, found = {}, {}
    for event in sorted(events.values(), key=lambda event: (event.order, event.hash)):
        body = msgpack.decode(event.body)
        if event.type in ("bead.created", "bead.renamed"):
            ids[event.subject] = body["id"]
        if event.type == "bead.created" or "title" in body.get("names", ()):
            text = msgpack.decode(event.text[16:]) if any(event.text) else {"title": "[redacted]"}
            found[event.subject] = text["title"]
    deleted = {event.subject for event in events.values() if event.type == "bead.deleted"}
    return {ids[uid]: title for uid, title in found.items() if uid not in deleted}


if __name__ == "__main__":
    for stream in ("tracker", "bookbag"):
        print(stream, len(read_stream(Path(sys.argv[1], "log", stream))), "events verified")
