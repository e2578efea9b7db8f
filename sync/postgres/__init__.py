"""A PostgreSQL database as a mailbox."""
