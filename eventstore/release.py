"""What this release calls itself, and the newest stored format it reads."""

VERSION = "0.1.0"
FORMAT_VERSION = 1
BD_VERSION = "1.3.1"
"""Clients read the first dotted number to learn which bd they may expect."""
