"""Counted nouns, so that no message says "1 issues"."""


def counted(number: int, noun: str, plural: str = "") -> str:
    """`counted(2, "issue")`, or `counted(2, "memory", "memories")` if an s does not do."""
    return f"{number} {noun if number == 1 else plural or noun + 's'}"
