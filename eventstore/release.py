"""What this release calls itself, and the newest stored format it reads."""

VERSION = "0.1.0"
FORMAT_VERSION = 1
