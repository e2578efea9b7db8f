"""`bd ping`."""

import time

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs


@parsing.command("ping")
@needs("own_clone")
def command(app: App) -> None:
    """Check that the store can be found and read."""
    started = time.perf_counter()
    tracker = app.tracker
    found = time.perf_counter()
    tracker.read(lambda board: board.size())
    resolve_ms, query_ms = (round(s * 1000) for s in (found - started, time.perf_counter() - found))
    total_ms = resolve_ms + query_ms
    app.output.result(
        {"status": "ok", "resolve_ms": resolve_ms, "query_ms": query_ms, "total_ms": total_ms},
        f"✓ bd ping: ok ({total_ms}ms)",
    )
