"""Carries events and records in and out: mailboxes, bd's JSONL and bookbag files."""
