"""Counts as words."""


def all_of(count: int, noun: str) -> str:
    """Such as "the one seed", "both seeds" or "all 3 seeds"."""
    if count == 1:
        return f"the one {noun}"
    return f"both {noun}s" if count == 2 else f"all {count:,} {noun}s"
