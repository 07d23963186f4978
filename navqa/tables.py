"""Tables for a terminal, a page or a spreadsheet. In each, text stays text."""

import csv
import io
import re
from collections.abc import Sequence

from navqa.messages import printable

Cell = str | int | float | None
Rows = Sequence[Sequence[Cell]]


def _shown(cell: Cell) -> str:
    if cell is None:
        return "-"
    return f"{cell:.2f}" if isinstance(cell, float) else " ".join(printable(str(cell)).split())


def as_text(rows: Rows) -> str:
    """The first row is the heading, and the first column names each row."""
    cells = [[_shown(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in cells)
    return "".join(f"{line}\n" for line in lines)


def as_markdown(rows: Rows) -> str:
    heading, *body = ([re.sub(r"([\\`*\[\]<>|&]|\b_|_\b)", r"\\\1", _shown(cell)) for cell in row] for row in rows)
    rule = ["---", *["---:"] * (len(heading) - 1)]
    return "".join(f"| {' | '.join(row)} |\n" for row in [heading, rule, *body])


def as_csv(rows: Rows) -> str:
    def inert(cell: Cell) -> Cell:
        if not isinstance(cell, str):
            return cell
        # A spreadsheet runs a cell that starts like a formula.
        return f"'{_shown(cell)}" if _shown(cell).startswith(("=", "+", "-", "@")) else _shown(cell)

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(inert, row) for row in rows)
    return text.getvalue()
