"""The formula compiler. It is pure: files and warnings reach it as arguments."""
