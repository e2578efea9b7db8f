"""Setting up, checking, repairing and redacting a clone."""
