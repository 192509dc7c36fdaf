"""Pages as pixels."""

import pymupdf

from pagegloss.reading.access import Source
from pagegloss.reading.document import open_pdf


def for_screen(source: Source, number: int, width: int) -> bytes:
    page = open_pdf(source)[number - 1]
    zoom = min(width / page.rect.width, (6e6 / abs(page.rect)) ** 0.5)
    return bytes(page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom)).tobytes("png"))
