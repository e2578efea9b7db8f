"""A server on loopback, in a thread or as `bd serve`, and a plain HTTP client of it."""

import json
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPMessage
from threading import Thread
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import beadlog
from beadlog.serve.options import Options
from beadlog.serve.running import Server


class Reply(NamedTuple):
    status: int
    headers: HTTPMessage
    json: Any


class Api:
    """A path that does not start at the root is one of bd's."""

    def __init__(self, url, actor="ana"):
        self.url, self.actor = url, actor

    def connect(self):
        return HTTPConnection(urlsplit(self.url).netloc, timeout=60)

    def send(self, method, path, body=None, headers=None):
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        typed = {} if data is None else {"Content-Type": "application/json"}
        with closing(self.connect()) as connection:
            connection.request(method, _whole(path), data, typed | (headers or {}))
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, json.load(reply))

    def call(self, method, path, body=None):
        reply = self.send(method, path, body)
        assert reply.status == 200, reply.json
        return reply.json

    def get(self, path):
        return self.call("GET", path)

    def post(self, path, **body):
        return self.call("POST", path, {"actor": self.actor, **body})

    def patch(self, id, patch, **guards):
        return self.call("PATCH", f"issues/{id}", {"actor": self.actor, "patch": patch, **guards})

    def refusal(self, path, method="POST", **body):
        """The problem, without what differs each time."""
        sent = None if method == "GET" else {"actor": self.actor, **body}
        reply = self.send(method, path, sent)
        assert reply.status == reply.json["status"] != 200, reply.json
        return {k: v for k, v in reply.json.items() if k not in ("title", "request_id", "detail")}

    def create(self, title, **fields):
        return self.post("issues", **{"title": title, "issue_type": "task", **fields})["id"]

    def ids(self, path):
        return [item["id"] for item in self.get(path)["items"]]

    @contextmanager
    def watch(self, since, headers=None):
        """Gives the frames of a stream, each as a dict of its fields."""
        with closing(self.connect()) as connection:
            connection.request("GET", _whole(f"events:watch?since={since}"), headers=headers or {})
            reply = connection.getresponse()
            assert reply.status == 200, reply.read()
            assert reply.headers["Content-Type"] == "text/event-stream; charset=utf-8"
            yield _frames(reply)


def _whole(path):
    return path if path.startswith("/") else f"/v0/beads/{path}"


def _frames(reply):
    frame = {}
    for line in reply:
        if line.strip():
            name, _, value = line.decode().rstrip("\n").partition(": ")
            frame[name] = value
        else:
            yield frame
            frame = {}


@contextmanager
def serving(clone, **options):
    with beadlog.open(clone.path) as project:
        server = Server(project, Options(**options))
    thread = Thread(target=server.run)
    thread.start()
    try:
        yield Api(server.url)
    finally:
        server.stop()
        thread.join()


@contextmanager
def serving_apart(clone, *flags, stderr=subprocess.DEVNULL):
    """The installed `bd serve`, and a client of it."""
    with clone.start("serve", *flags, stderr=stderr) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("bd serve: listening on http://127.0.0.1:"), line
            yield process, Api(line.split()[-1])
        finally:
            process.kill()
