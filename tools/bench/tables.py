"""Tables for a terminal, or in Markdown."""


def align(rows: list[list[str]]) -> list[str]:
    """Lines with the first column flush left and the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    ]


def markdown(rows: list[list[str]], text_columns: int = 1) -> list[str]:
    """The first row is the heading, and the columns after those of text are flush right."""
    rule = ["---" if i < text_columns else "--:" for i in range(len(rows[0]))]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return [lines[0], f"|{'|'.join(rule)}|", *lines[1:]]


def microseconds(seconds: float) -> str:
    return f"{seconds * 1e6:,.{2 if seconds < 1e-5 else 1}f}"
