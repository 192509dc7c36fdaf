"""What a page paints beside plain letters and shapes, which its extracted text does not tell."""

from typing import Any

import pymupdf
from pymupdf import mupdf


class Painting(mupdf.FzDevice2):  # type: ignore[misc]
    """Far quicker than PyMuPDF's log of boxes, which runs the page again and reports everything."""

    def __init__(self, shown: pymupdf.DisplayList) -> None:
        super().__init__()
        self.has_pictures = self.has_outlined_text = False
        self.use_virtual_stroke_text()
        self.use_virtual_fill_image()
        self.use_virtual_fill_image_mask()
        self.use_virtual_fill_shade()
        run_through(self, shown)

    def stroke_text(self, *_: Any) -> None:
        self.has_outlined_text = True

    def fill_image(self, *_: Any) -> None:
        self.has_pictures = True

    fill_image_mask = fill_shade = fill_image


def run_through(device: mupdf.FzDevice2, shown: pymupdf.DisplayList) -> None:
    everywhere = mupdf.FzRect(mupdf.FzRect.Fixed_INFINITE)
    mupdf.fz_run_display_list(shown.this, device, mupdf.FzMatrix(), everywhere, mupdf.FzCookie())
    mupdf.fz_close_device(device)
