"""The issue tracker: its events, fold, indexes, rules and queries."""
