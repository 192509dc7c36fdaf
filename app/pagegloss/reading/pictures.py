"""Pages as pixels. Every size is capped in pixels, because a page can be any number of inches."""

from collections.abc import Sequence

import pymupdf
from pymupdf import mupdf

from pagegloss.reading.access import Source
from pagegloss.reading.document import drawing, forget_images
from pagegloss.reading.page import Box, PageText, Run, turned_back

EVERYWHERE: Box = (-1e6, -1e6, 1e6, 1e6)
_SCREEN_PIXELS = 6_000_000
_SLIDE_PIXELS = 1024 * 768
_SHEET_PIXELS = 960 * 1280  # an upright page has smaller print
_MAX_SIDE = 8000
_MODEL_SIDE = 1280


def render(
    source: Source, number: int, zoom: float, turn: int = 0, without: Sequence[Box] = ()
) -> pymupdf.Pixmap:
    """In RGB, turned back by `turn`, and without the text in those boxes of the displayed page."""
    zoom *= 1 - 1e-6  # or rounding adds a row of pixels
    matrix = mupdf.FzMatrix(*pymupdf.Matrix(zoom, zoom).prerotate(-turn))
    rects = [mupdf.ll_fz_make_rect(*box) for box in without]
    shown = drawing(source, number).this
    pixels = mupdf.fz_new_pixmap_from_display_list_culling_text2(
        shown, matrix, mupdf.fz_device_rgb(), 0, rects
    )
    return pymupdf.Pixmap("raw", pixels)


def render_exactly(source: Source, page: PageText, zoom: float, without: Sequence[Box]) -> pymupdf.Pixmap:
    """The same pixels every time: MuPDF would otherwise reuse images that it decoded for another size."""
    forget_images()
    pixels = render(source, page.number, zoom, page.turn, without)
    forget_images()
    return pixels


def fit(width: float, height: float, pixels: float, side: float) -> float:
    return float(min((pixels / (width * height)) ** 0.5, side / max(width, height)))


def displayed(page: PageText, runs: Sequence[Run]) -> list[Box]:
    return [turned_back(run.box, -page.turn % 360, page.width, page.height) for run in runs]


def for_screen(source: Source, number: int, width: int) -> bytes:
    rect = drawing(source, number).rect
    zoom = min(max(width, 16) / rect.width, fit(rect.width, rect.height, _SCREEN_PIXELS, _MAX_SIDE))
    return _encode(render(source, number, zoom))


def for_model(source: Source, page: PageText, running: Sequence[Run]) -> bytes:
    """Without its page number, the picture stays the same when pages are inserted before it."""
    pixels = _SLIDE_PIXELS if page.width > page.height else _SHEET_PIXELS
    zoom = fit(page.width, page.height, pixels, _MODEL_SIDE)
    return _encode(render_exactly(source, page, zoom, displayed(page, running)))


def _encode(pixels: pymupdf.Pixmap) -> bytes:
    """PNG keeps print sharp, but is many times the size for photographs and scans."""
    png = bytes(pixels.tobytes("png"))
    return (
        png
        if len(png) < 0.4 * pixels.width * pixels.height
        else bytes(pixels.tobytes("jpeg", jpg_quality=85))
    )
