"""The tools' icons: line drawings on a grid of 24, in the theme's colour."""

from __future__ import annotations

from qtpy.QtGui import QPixmap

_CELL = "M12 3.5c5-.6 8.8 3.3 8.4 8.5s-3.6 8.8-8.6 8.4S3.2 17 3.6 12 7 4 12 3.5z"
_PATHS = {
    "Pick": "M3 8V3h5M16 3h5v5M21 16v5h-5M8 21H3v-5M12 8a4 4 0 1 0 .01 0z",
    "Add": f"{_CELL}M12 8v8M8 12h8",
    "Delete": f"{_CELL}M9 9l6 6M15 9l-6 6",
    "Split": "M8.5 6a6.5 6.2 0 0 0 0 12zM15.5 6a6.5 6.2 0 0 1 0 12zM12 2v20",
    "Merge": "M12 8.5a5.8 5.8 0 1 0 0 7 5.8 5.8 0 1 0 0-7zM7.5 12h9",
    "Redraw": "M9 17C5 16 2.5 13.5 3 10s5-6.5 10-6.5 8.5 3 8 6.5-6 7.5-12 7zM9 17c-2-3-5 0-2 2s3 2 2 3.5",
    "Brush": "M20.5 3.5 10 12.5l2 2zM9.5 14c-4-1-2.5 5-6.5 6 4 2 9.5 0 6.5-6z",
    "Select": "M6 3v16l4.5-4 2.5 6 3-1.3-2.5-5.7H19z",
    "Empty": "M4 4h16v16H4zM4 20 20 4",
    "Next outline": "M19.5 9A8 8 0 0 0 4.5 10M4.5 15a8 8 0 0 0 15-1M20 4v5h-5M4 20v-5h5",
    "Undo": "M8 5 3.5 9.5 8 14M4 9.5h11a5 5 0 0 1 0 10h-4",
    "Redo": "M16 5l4.5 4.5L16 14M20 9.5H9a5 5 0 0 0 0 10h4",
    "Remove patch": "M4 6.5h16M9 6V3.5h6V6M6 7l1 13.5h10L18 7M10 11v6M14 11v6",
}
_PIXELS = 64


def picture(name: str, colour: str) -> QPixmap:
    drawing = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" width="{_PIXELS}" height="{_PIXELS}">'
        f'<path d="{_PATHS[name]}" fill="none" stroke="{colour}" stroke-width="1.7" '
        'stroke-linecap="round" stroke-linejoin="round"/></svg>'
    )
    drawn = QPixmap()
    drawn.loadFromData(drawing.encode(), "SVG")
    return drawn
