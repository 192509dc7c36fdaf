"""What a page shows beside its text, judged from a small picture of it with the text left out."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pagegloss.models.pages import Area
from pagegloss.reading.access import PdfFile
from pagegloss.reading.document import drawing
from pagegloss.reading.page import Box, Ink, PageText, Theme, turned_back
from pagegloss.reading.pictures import EVERYWHERE, fit, render

Pixels = NDArray[np.uint8]
Mask = NDArray[np.bool_]

_PIXELS, _SIDE = 640 * 480, 900
# Differences in brightness, out of 255.
_FAINT, _CONTRAST, _CHANGE = 8, 28, 48
_SPECK_PIXELS = 30
_TRIM = 0.07
_CAPTION = re.compile(r"(Fig(ure|\.)|FIG(URE|\.)|Abb(ildung|\.)|Рис\.|[图圖図]) ?\d[\d.-]*+(?! [a-z])")


@lru_cache(maxsize=12)
def picture(file: PdfFile, number: int, turn: int) -> tuple[Pixels, Mask]:
    """The page without its text, and the outlines in it."""
    pixels = small_picture(file, number, turn, [EVERYWHERE])
    return pixels, _edges(pixels, _CONTRAST)


def small_picture(file: PdfFile, number: int, turn: int, without: Sequence[Box]) -> Pixels:
    rect = drawing(file, number).rect
    pixmap = render(file, number, fit(rect.width, rect.height, _PIXELS, _SIDE), turn, without)
    return np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width, 3)


def _edges(pixels: Pixels, contrast: int) -> Mask:
    # Most rows of most pages equal the row above, and are only looked at once.
    changes = np.concatenate([[True], (pixels[1:] != pixels[:-1]).any(axis=(1, 2))])
    distinct = pixels[changes]
    across = np.zeros(distinct.shape[:2], bool)
    across[:, 1:] = differ(distinct[:, 1:], distinct[:, :-1], contrast)
    edges: Mask = across[np.cumsum(changes) - 1]
    edges[np.flatnonzero(changes)[1:]] |= differ(distinct[1:], distinct[:-1], contrast)
    # The page seldom ends on a whole pixel.
    edges[:2] = edges[-2:] = edges[:, :2] = edges[:, -2:] = False
    return edges


def differ(first: Pixels, second: Pixels, by: int) -> Mask:
    found = np.zeros(first.shape[:2], bool)
    rows = (first != second).any(axis=(1, 2))  # far quicker to find, and most are equal
    first, second = first[rows], second[rows]
    far = np.maximum(first, second) - np.minimum(first, second) > by
    found[rows] = far[..., 0] | far[..., 1] | far[..., 2]
    return found


def _places(boxes: Sequence[Box], zoom: float) -> list[tuple[slice, slice]]:
    sides = ([max(int(side * zoom), 1) for side in box] for box in boxes)
    return [np.s_[top - 1 : bottom + 3, left - 1 : right + 3] for left, top, right, bottom in sides]


def _written(boxes: Sequence[Box], page: PageText, like: Mask) -> Mask:
    written = np.zeros_like(like)
    for place in _places(boxes, len(like) / page.height):
        written[place] = True
    return written


def theme(file: PdfFile, pages: Sequence[PageText]) -> Theme | None:
    """The logos, bars and backgrounds that most of these pages share."""
    pictures = [picture(file, page.number, page.turn) for page in pages]
    sizes = [edges.shape for _, edges in pictures]
    height, width = size = max(sizes, key=sizes.count)
    alike = [each for each in pictures if each[1].shape == size]
    shared = np.zeros(size, bool)
    for pixels, edges in alike[:2]:
        shared |= edges & (sum(~differ(pixels, other, _FAINT) for other, _ in alike) > 0.6 * len(pages))
    if not shared.any():
        return None
    from pagegloss.reading.shapes import inner_shapes, small_drawings

    boxes = [run.box for page in pages for run in page.runs]
    written = _written(boxes, pages[sizes.index(size)], shared)
    # A picture in the middle of most pages is their subject, unless it lies behind their text.
    middle = np.s_[height // 5 : -height // 5, width // 5 : -width // 5]
    if shared[middle].any() and shared[written].mean() < max(0.04, 0.5 * shared.mean()):
        for shape in inner_shapes(shared, middle):
            shared[shape] = False
        shared[middle] = False
    return Theme(size, np.packbits(shared).tobytes(), tuple(small_drawings(shared)))


def keeps_pictures(file: PdfFile, step: PageText, later: int, shifts: Sequence[float]) -> bool:
    """Whether every outline on the step is on the later page too, in the same colours."""
    pixels, edges = picture(file, step.number, step.turn)
    other, other_edges = picture(file, later, step.turn)
    if pixels.shape != other.shape:
        return False
    if not edges.any():
        return bool(step.runs) or not differ(pixels, other, _FAINT).any()
    # Both sides of an outline count, or a shape could grow unnoticed.
    edges = edges | np.roll(edges, -1, axis=0) | np.roll(edges, -1, axis=1)
    lost = edges & differ(pixels, other, _CHANGE)
    if step.runs:  # progress bars and navigation symbols are no content
        trim = round(_TRIM * len(lost))
        lost[:trim] = lost[len(lost) - trim :] = False
    for shift in filter(None, shifts):
        # A move by part of a pixel blurs an outline, so it need only lie between its neighbours.
        rows = round(shift * len(pixels) / step.height)
        near = [np.roll(other, -rows + offset, axis=0) for offset in (-1, 0, 1)]
        lost &= differ(pixels, np.clip(pixels, np.min(near, axis=0), np.max(near, axis=0)), 2 * _CHANGE)
    if not lost.any():
        return True
    from pagegloss.reading.shapes import only_overlaps_a_border

    return only_overlaps_a_border(edges, lost, other_edges & ~edges)


def survey(file: PdfFile, page: PageText, text: Sequence[Box], shared: Theme | None) -> Ink:
    """`text` is where the words already read stand."""
    pixels, edges = picture(file, page.number, page.turn)
    if not text and np.count_nonzero(edges) < _SPECK_PIXELS:
        return _without_outlines(pixels, page)
    zoom, logos = len(edges) / page.height, []
    if shared and shared.size == edges.shape:
        logos = [shape for shape in shared.logos if edges[shape].any()]
        bits = np.unpackbits(np.frombuffer(shared.bits, np.uint8), count=edges.size)
        edges = edges & ~bits.reshape(edges.shape).view(bool)
    written = _written(text, page, edges)
    # Typed words are not in the picture. Those of a scan are, and must be taken out.
    if in_picture := page.over_picture or not page.runs or any(run.words for run in page.runs):
        # OCR's runs are levelled, and only their words' boxes follow a skewed line.
        written |= _written(
            [_around(word.area, run.size, page) for run in page.runs for word in run.words], page, edges
        )
        edges = edges & ~written
    if np.count_nonzero(edges) < _SPECK_PIXELS:
        return Ink(scanned=page.over_picture, logos=_boxes(logos, zoom))
    # OpenCV takes longer to load than fifty plain pages take to read.
    from pagegloss.reading.shapes import measure

    captions = _places([run.box for run in page.runs if _CAPTION.match(run.text)], zoom)
    marked, letters, shapes = measure(
        edges, _places(text, zoom), captions, written, scanned=in_picture and len(text) > 10
    )
    share = sum(edges[shape].size for shape in shapes) / edges.size
    return Ink(marked, letters, share, _boxes(shapes, zoom), page.over_picture, _boxes(logos, zoom))


def _boxes(places: Sequence[tuple[slice, slice]], zoom: float) -> tuple[Box, ...]:
    return tuple((x.start / zoom, y.start / zoom, x.stop / zoom, y.stop / zoom) for y, x in places)


def _around(area: Area, size: float, page: PageText) -> Box:
    left, top, right, bottom = turned_back(area, page.turn, 1, 1)
    reach = 0.25 * size
    return (
        left * page.width - reach,
        top * page.height - reach,
        right * page.width + reach,
        bottom * page.height + reach,
    )


def _without_outlines(pixels: Pixels, page: PageText) -> Ink:
    """Not every page without sharp edges is blank: it may be a blurred photograph, or written in pencil."""
    sample = pixels[4:-4:8, 4:-4:8]
    if sample.size and sample.std() > _CONTRAST:
        return Ink(marked=True, figure=1.0, figures=((0, 0, page.width, page.height),))
    return Ink(marked=bool(np.count_nonzero(_edges(pixels, _FAINT)) > _SPECK_PIXELS))
