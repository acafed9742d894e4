"""A profile as rows for a data frame, and as a page inside a notebook."""

from __future__ import annotations

import csv
import html
import io

_TEXT_COLUMNS = ("path", "name", "group", "slowest")
_BOOLEANS = {"true": True, "false": False}


def rows(text: str) -> list[dict[str, object]]:
    """Reads the CSV output, so that both always have the same columns and figures."""
    return [
        {column: _value(column, cell) for column, cell in row.items()}
        for row in csv.DictReader(io.StringIO(text))
    ]


def _value(column: str, cell: str) -> object:
    if not cell:
        return "" if column == "name" else None
    if column in _TEXT_COLUMNS:
        # The CSV has a quote before text that a spreadsheet would take for a formula.
        is_guarded = cell[0] == "'" and cell[1:].lstrip().startswith(("=", "+", "-", "@"))
        return cell[1:] if is_guarded else cell
    if cell in _BOOLEANS:
        return _BOOLEANS[cell]
    return int(cell) if cell.isdigit() else float(cell)


def inline_page(page: str) -> str:
    """The frame keeps the page's styles and script apart from the notebook's."""
    style = "width: 100%; height: 640px; border: 0; resize: vertical"
    return (
        f'<iframe title="timertree profile" sandbox="allow-scripts" style="{style}" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )
