"""The names of the streams."""

TRACKER = "tracker"
BOOKBAG = "bookbag"
LOCAL = "local"
"""The stream that never syncs: wisps, edges that touch them, and leases."""

SYNCED_STREAMS = (TRACKER, BOOKBAG)
STREAMS = (*SYNCED_STREAMS, LOCAL)
