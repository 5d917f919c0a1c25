"""Names from the data, made safe to print."""

from rich.text import Text


def plain(text: str) -> Text:
    """Make text safe to print: a cell or a file name may contain markup or escape codes."""
    return Text("".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text))
