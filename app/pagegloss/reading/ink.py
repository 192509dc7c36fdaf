"""What a page shows beside its text, judged from a small picture of it with the text left out."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pagegloss.reading.access import Source
from pagegloss.reading.document import drawing
from pagegloss.reading.page import Box, Ink, PageText
from pagegloss.reading.pictures import EVERYWHERE, fit, render

Pixels = NDArray[np.uint8]
Mask = NDArray[np.bool_]

_PIXELS = 640 * 480
_SIDE = 900
_CONTRAST = 28
_CHANGE = 48
_SPECK_PIXELS = 30
_STRAIGHT = 21  # pixels
_TITLE_PIXELS = 13
_MARGIN = 0.1
_TRIM = 0.07


@lru_cache(maxsize=12)
def _picture(source: Source, number: int, turn: int) -> tuple[Pixels, Mask]:
    rect = drawing(source, number).rect
    pixmap = render(source, number, fit(rect.width, rect.height, _PIXELS, _SIDE), turn, [EVERYWHERE])
    pixels = np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width, 3)
    edges = np.zeros(pixels.shape[:2], bool)
    edges[:, 1:] = _differ(pixels[:, 1:], pixels[:, :-1], _CONTRAST)
    edges[1:] |= _differ(pixels[1:], pixels[:-1], _CONTRAST)
    # The page seldom ends on a whole pixel.
    edges[:2] = edges[-2:] = edges[:, :2] = edges[:, -2:] = False
    return pixels, edges


def _differ(first: Pixels, second: Pixels, by: int) -> Mask:
    far = np.maximum(first, second) - np.minimum(first, second) > by
    return far[..., 0] | far[..., 1] | far[..., 2]


def theme(source: Source, numbers: Sequence[int], turn: int) -> tuple[tuple[int, ...], bytes]:
    """The logos, bars and borders that most of these pages share. What stands in the middle is content."""
    pictures = [_picture(source, number, turn)[1] for number in numbers]
    shape = max((edges.shape for edges in pictures), key=[edges.shape for edges in pictures].count)
    shared = sum(edges.astype(np.uint8) for edges in pictures if edges.shape == shape) > 0.6 * len(numbers)
    mask = np.asarray(shared)
    mask[shape[0] // 5 : -shape[0] // 5, shape[1] // 5 : -shape[1] // 5] = False
    return shape, np.packbits(mask).tobytes()


def keeps_pictures(source: Source, step: PageText, later: int, shifts: Sequence[float]) -> bool:
    """Whether every outline on the step is on the later page too, in the same colours."""
    pixels, edges = _picture(source, step.number, step.turn)
    other, _ = _picture(source, later, step.turn)
    if pixels.shape != other.shape:
        return False
    if not step.runs and not edges.any():
        return not _differ(pixels, other, _CHANGE).any()
    lost = edges & _differ(pixels, other, _CHANGE)
    if step.runs:  # progress bars and navigation symbols are no content
        trim = round(_TRIM * len(lost))
        lost[:trim] = lost[len(lost) - trim :] = False
    for shift in filter(None, shifts):
        # A move by part of a pixel blurs an outline, so it need only lie between its neighbours.
        rows = round(shift * len(pixels) / step.height)
        near = [np.roll(other, -rows + offset, axis=0) for offset in (-1, 0, 1)]
        lost &= _differ(pixels, np.clip(pixels, np.min(near, axis=0), np.max(near, axis=0)), 2 * _CHANGE)
    return not lost.any()


def survey(
    source: Source, page: PageText, text: Sequence[Box], shared: tuple[tuple[int, ...], bytes] | None
) -> Ink:
    """`text` is where the words already read stand; `shared` is the document's theme."""
    pixels, edges = _picture(source, page.number, page.turn)
    if shared and shared[0] == edges.shape:
        edges = edges & ~np.unpackbits(np.frombuffer(shared[1], np.uint8), count=edges.size).reshape(
            edges.shape
        ).view(bool)
    zoom = len(edges) / page.height
    written = np.zeros_like(edges)
    for left, top, right, bottom in (np.maximum(np.multiply(box, zoom), 0).astype(int) for box in text):
        written[max(top - 1, 0) : bottom + 3, max(left - 1, 0) : right + 3] = True
    under_text = float(edges[written].mean()) if written.any() else 0.0
    edges = edges & ~written
    if np.count_nonzero(edges) < _SPECK_PIXELS:
        coloured = not text and np.ptp(pixels[len(pixels) // 2, pixels.shape[1] // 2]) > 2 * _CHANGE
        return Ink(marked=bool(coloured), figure=float(coloured), scanned=under_text > 0.2)
    return _measure(edges, written, scanned=under_text > 0.2)


def _measure(edges: Mask, written: Mask, *, scanned: bool) -> Ink:
    import cv2

    def grown(mask: Any, width: int, height: int, how: int = cv2.MORPH_DILATE) -> Any:
        return cv2.morphologyEx(mask.view(np.uint8), how, np.ones((height, width), np.uint8)).view(bool)

    def shapes(mask: Mask) -> list[tuple[slice, slice]]:
        outlines = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        outer = [outline for index, outline in enumerate(outlines[0]) if outlines[1][0][index][3] < 0]
        return [(slice(y, y + h), slice(x, x + w)) for x, y, w, h in map(cv2.boundingRect, outer)]

    straight = grown(edges, _STRAIGHT, 1, cv2.MORPH_OPEN) | grown(edges, 1, _STRAIGHT, cv2.MORPH_OPEN)
    loose = edges & ~straight
    letters, lettered = 0.0, written.copy()
    # Large letters have straight strokes of their own, so only far longer lines are set aside here.
    ruled = grown(edges, 1, 3 * _STRAIGHT, cv2.MORPH_OPEN) | (straight & ~grown(loose, 1, 7))
    joined = grown(edges & ~ruled, 7, 1, cv2.MORPH_CLOSE)
    for shape in shapes(joined):
        if count := _letters(edges[shape], joined[shape]):
            # A title is short, but the page makes little sense without it.
            is_title = shape[0].stop < 0.3 * len(edges) and shape[0].stop - shape[0].start >= _TITLE_PIXELS
            letters += count * (4 if is_title else 1)
            lettered[shape] = True
    height, width = edges.shape
    figures, marked = np.zeros_like(edges), False
    near = grown(edges & ~lettered, 9, 9)
    for shape in shapes(near):
        rows, columns = shape
        across, down = (columns.stop - columns.start) / width, (rows.stop - rows.start) / height
        if rows.stop < _MARGIN * height or rows.start > (1 - _MARGIN) * height or min(across, down) < 0.04:
            continue
        cover = lettered[shape].mean()
        is_frame = cover > 0 and not edges[shape][12:-12, 12:-12].any()
        boxes_text = (is_frame or cover > 0.03) and (loose[shape] & ~lettered[shape]).sum() < 0.2 * straight[
            shape
        ].sum()
        marked = True
        if not boxes_text:
            figures[shape] |= near[shape] & ~straight[shape] if cover > 0.15 else True
    return Ink(
        marked or letters > 0 or int(loose.sum()) > 4 * _SPECK_PIXELS,
        letters,
        float(figures.mean()),
        scanned,
    )


def _letters(edges: Mask, joined: Mask) -> float:
    """How many letters a shape holds if it is a word or a line: low, wide, solid and full of strokes."""
    height, width = edges.shape
    if not 4 <= height <= 70 or width < (2 if height < 24 else 0.6) * height or joined.mean() < 0.45:
        return 0.0
    strokes = np.count_nonzero(edges[:, 1:] & ~edges[:, :-1]) / height
    return 2 * width / height if strokes > 0.6 * width / height or edges.mean() > 0.5 else 0.0
