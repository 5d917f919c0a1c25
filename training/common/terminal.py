"""Names from the data, made safe to print."""

from rich.text import Text


def plain(text: str) -> Text:
    """A cell or a file name may hold markup or escape codes."""
    return Text("".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text))
