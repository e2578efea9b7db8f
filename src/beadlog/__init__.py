"""beadlog: a drop-in `bd` on a hash-chained, append-only log."""
