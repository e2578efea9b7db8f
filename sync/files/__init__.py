"""Records as files: bd's JSONL, and the bookbag's folders."""
