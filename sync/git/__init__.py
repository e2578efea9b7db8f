"""A git repository as a mailbox."""
