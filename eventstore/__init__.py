"""The engine: hashed events in segment logs, and ordered tables folded from them.

It knows nothing of beads. Start at `store.Store`; docs/format.md gives the bytes.
"""
