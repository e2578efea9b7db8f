"""What an auditor asks of the logs: who did what and when, and whether the record is whole."""
