"""Small drawings that change what the text beside them says, and that only an image can show."""

from collections.abc import Iterator, Sequence
from typing import Any

import pymupdf
from pymupdf import mupdf

from pagegloss.reading.fragments import Fragment
from pagegloss.reading.page import Box, PageText, Run

Vector = dict[str, Any]

_MAX_CURVES = 200  # more are a figure, which is found by its ink
_MAX_FRAMES = 8
_VIVID = 90  # between the strongest and the weakest of red, green and blue


def curves_of(vectors: Sequence[Vector]) -> list[Vector]:
    curves = [vector for vector in vectors if not vector["isrect"] and vector["alpha"]]
    return curves if len(curves) <= _MAX_CURVES else []


def links_of(sheet: pymupdf.Page) -> list[Box]:
    """On the displayed page."""
    first = mupdf.fz_load_links(sheet.this)  # it owns the others
    link, boxes = first.m_internal, []
    while link:
        rect = link.rect
        boxes.append((rect.x0, rect.y0, rect.x1, rect.y1))
        link = link.next
    return boxes


def paths_of(sheet: pymupdf.Page) -> list[tuple[pymupdf.Rect, Vector]]:
    """Each with its exact place on the displayed page. They are slow to get."""
    turning = sheet.rotation_matrix
    return [(pymupdf.Rect(path["rect"]) * turning, path) for path in sheet.get_cdrawings()]


def drawn_signs(fragments: Sequence[Fragment], curves: Sequence[tuple[Box, int]]) -> Iterator[Box]:
    """Browsers and Keynote draw large brackets, roots and arrows as shapes in the colour of their formula."""
    maths = [fragment for fragment in fragments if fragment.maths or fragment.parts] if curves else []
    roots = [each.box for each in maths if each.text.startswith("√")]
    for box, colour in curves:
        left, top, right, bottom = box
        if any(x0 - 2 < (left + right) / 2 < x1 and top < y1 and y0 < bottom for x0, y0, x1, y1 in roots):
            continue
        if any(
            each.colour == colour
            and min(right - left, bottom - top) < 3 * each.size
            and left - 0.4 * each.size < each.x1
            and each.x0 < right + 0.4 * each.size
            and top < each.baseline < bottom + each.size
            for each in maths
        ):
            yield box


def pointing_frames(
    sheet: pymupdf.Page, page: PageText, vectors: Sequence[Vector], links: Sequence[Box]
) -> Iterator[Box]:
    """A coloured frame that picks some lines or words out of a block of text."""
    if not 0 < sum(vector["stroked"] and _is_vivid(vector["color"]) for vector in vectors) <= _MAX_FRAMES:
        return
    for rect, path in paths_of(sheet):
        colour = int.from_bytes(bytes(round(255 * share) for share in path.get("color") or ()))
        is_link = any(max(map(abs, rect - link)) < 3 for link in links)
        if _is_vivid(colour) and not is_link:
            box = page.upright(tuple(rect))
            if _picks_out(box, page.runs):
                yield box


def _is_vivid(colour: int) -> bool:
    return max(colour.to_bytes(3)) - min(colour.to_bytes(3)) > _VIVID


def _picks_out(frame: Box, runs: Sequence[Run]) -> bool:
    left, top, right, bottom = frame
    level = [run for run in runs if run.x0 < right and left < run.x1]
    inside = [run for run in level if top < run.middle < bottom and bottom - top > 0.8 * run.size]
    return any(
        run.x0 < left - run.size
        or run.x1 > right + run.size
        or any(
            other.size == run.size
            and abs(other.middle - run.middle) < 2 * run.size
            and not top < other.middle < bottom
            for other in level
        )
        for run in inside
    )
