"""Counts in printed text."""


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 arm" or "2,000 arms"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
