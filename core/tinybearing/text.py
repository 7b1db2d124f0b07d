"""Users' text on its way into a terminal or a spreadsheet, where it must stay text."""


def printable(text: str) -> str:
    """A name from a board or a file cannot move the cursor or start a line of its own."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
