"""Sorts the outlines on a page into lettering, figures, and boxes or rules that only hold text."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pagegloss.reading.page import Ink

Mask = NDArray[np.bool_]
Shape = tuple[slice, slice]

# In pixels of a picture of about 640 by 480.
_STRAIGHT = 21
_TITLE_HEIGHT = 13
_STRAY_MARKS = 120
_MARGIN = 0.1

cv2.setNumThreads(1)


def _morph(mask: Mask, width: int, height: int, how: int = cv2.MORPH_DILATE) -> Mask:
    return cv2.morphologyEx(mask.view(np.uint8), how, np.ones((height, width), np.uint8)).view(np.bool_)


def _shapes(mask: Mask) -> list[Shape]:
    outlines, tree = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outer = [outline for index, outline in enumerate(outlines) if tree[0][index][3] < 0]
    return [np.s_[y : y + h, x : x + w] for x, y, w, h in map(cv2.boundingRect, outer)]


def _straight(edges: Mask) -> Mask:
    return _morph(edges, _STRAIGHT, 1, cv2.MORPH_OPEN) | _morph(edges, 1, _STRAIGHT, cv2.MORPH_OPEN)


def only_overlaps_a_border(edges: Mask, lost: Mask, added: Mask) -> bool:
    """Whether all that is lost is a piece of a straight line, under a picture that was added."""
    count = np.count_nonzero(lost)
    if count > 0.2 * np.count_nonzero(edges) or (lost & ~_straight(edges)).any():
        return False
    covers = (shape for shape in _shapes(_morph(added, 25, 25)) if np.count_nonzero(lost[shape]) == count)
    detail = added & ~_straight(added)  # a bar that grows only adds straight lines
    return any(np.count_nonzero(detail[shape]) > 5 * count for shape in covers)


def measure(edges: Mask, written: Mask, *, scanned: bool) -> Ink:
    straight = _straight(edges)
    loose = edges & ~straight
    # Large letters have straight strokes of their own, so only far longer lines are set aside here.
    ruled = _morph(edges, 1, 3 * _STRAIGHT, cv2.MORPH_OPEN) | (straight & ~_morph(loose, 1, 7))
    joined = _morph(edges & ~ruled, 7, 1, cv2.MORPH_CLOSE)
    height, width = edges.shape
    letters, lettered = 0.0, written.copy()
    for shape in _shapes(joined):
        if count := _letters(edges[shape], joined[shape]):
            # A title is short, but the page makes little sense without it.
            is_title = shape[0].stop < 0.3 * height and shape[0].stop - shape[0].start >= _TITLE_HEIGHT
            letters += count * (4 if is_title else 1)
            lettered[shape] = True
    figures, marked = np.zeros_like(edges), letters > 0 or np.count_nonzero(loose) > _STRAY_MARKS
    near = _morph(edges & ~lettered, 9, 9)
    for shape in _shapes(near):
        rows, columns = shape
        across, down = (columns.stop - columns.start) / width, (rows.stop - rows.start) / height
        if rows.stop < _MARGIN * height or rows.start > (1 - _MARGIN) * height or min(across, down) < 0.04:
            continue
        marked = True
        cover = _share(lettered[shape])
        holds_text = cover > 0.03 or (cover > 0 and not edges[shape][12:-12, 12:-12].any())
        curved = np.count_nonzero(loose[shape] & ~lettered[shape]) > 0.2 * np.count_nonzero(straight[shape])
        if curved or not holds_text:
            # What surrounds much text, such as the edge of a scanned sheet, counts only for itself.
            figures[shape] |= near[shape] & ~straight[shape] if cover > 0.15 else True
    return Ink(bool(marked), letters, _share(figures), scanned)


def _share(mask: Mask) -> float:
    return float(np.count_nonzero(mask) / mask.size)


def _letters(edges: Mask, joined: Mask) -> float:
    """How many letters a shape holds if it is a word or a line: low, wide, solid and full of strokes."""
    height, width = edges.shape
    if not 4 <= height <= 70 or width < (2 if height < 24 else 0.6) * height or _share(joined) < 0.45:
        return 0.0
    strokes = np.count_nonzero(edges[:, 1:] & ~edges[:, :-1]) / height
    return float(2 * width / height) if strokes > 0.6 * width / height or _share(edges) > 0.5 else 0.0
