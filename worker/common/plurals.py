"""Numbers with their nouns."""


def counted(number: int, one: str, many: str | None = None) -> str:
    """Return "1 study" or "2 studies"."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"
