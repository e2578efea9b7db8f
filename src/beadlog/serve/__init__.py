"""`bd serve`: bd's HTTP API, as a door on `Client`. It needs the extra `beadlog[serve]`."""
