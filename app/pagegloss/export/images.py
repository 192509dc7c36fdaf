"""Pages as pictures, for the formats that cannot hold a PDF page."""

import io
from dataclasses import dataclass
from typing import Any

import pymupdf
from PIL import Image

# 1366 by 768 for a slide, and 120 dpi for an A4 page.
_LANDSCAPE_PIXELS = 1_050_000
_PORTRAIT_PIXELS = 1_400_000
_MAX_SIDE = 8000


@dataclass(frozen=True)
class Picture:
    jpeg: bytes
    width: int
    height: int


def picture(page: Any) -> Picture:
    """`page` is a PyMuPDF page or display list."""
    width, height = page.rect.width, page.rect.height
    pixels = _LANDSCAPE_PIXELS if width > height else _PORTRAIT_PIXELS
    zoom = min((pixels / (width * height)) ** 0.5, _MAX_SIDE / max(width, height))
    pixmap = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom), alpha=False)
    # Pillow's encoder is several times as fast as PyMuPDF's.
    image = Image.frombytes("RGB", (pixmap.width, pixmap.height), pixmap.samples_mv)
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=80)
    return Picture(encoded.getvalue(), pixmap.width, pixmap.height)
