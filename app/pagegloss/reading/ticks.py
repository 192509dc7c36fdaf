"""Tick boxes and radio buttons that are only drawn, as on a form that was printed to PDF."""

from collections.abc import Iterator, Sequence

import pymupdf

from pagegloss.reading.forms import attach
from pagegloss.reading.marks import Vector, paths_of
from pagegloss.reading.page import Box, PageText, Run

_MAX_OUTLINES = 400  # more are a figure


def with_ticks(sheet: pymupdf.Page, page: PageText, vectors: Sequence[Vector]) -> list[Run]:
    """Hollow bullets look like empty boxes, so nothing is written unless one of them is ticked."""
    runs = list(page.runs)
    # A curve's box is far too wide here, but has the right middle.
    middles = [_middle(page.upright(vector["bbox"])) for vector in vectors if vector["stroked"]]
    if len(middles) > _MAX_OUTLINES or not any(_label_at(middle, runs) for middle in middles):
        return runs
    paths = [(page.upright(tuple(rect)), path) for rect, path in paths_of(sheet)]
    outlines = list(dict.fromkeys(box for box, path in paths if "s" in path["type"] and _is_closed(path)))
    boxes = {
        box: any(_is_mark(mark, box, _is_closed(path)) for mark, path in paths)
        for box in _labelled(outlines, runs)
    }
    if any(boxes.values()):
        for box, ticked in boxes.items():
            attach(runs, "[x]" if ticked else "[ ]", box, None)
    return runs


def _middle(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def _label_at(middle: tuple[float, float], runs: Sequence[Run]) -> Run | None:
    """The text just after this point, or just before it. A form field is already part of its label."""
    x, y = middle
    if any(run.x0 < x < run.x1 and run.y0 < y < run.y1 for run in runs):
        return None
    return next(
        (
            run
            for run in runs
            if run.y0 < y < run.y1 and (0 < run.x0 - x < 2.2 * run.size or 0 < x - run.x1 < 2.2 * run.size)
        ),
        None,
    )


def _is_closed(path: Vector) -> bool:
    """A square, with sharp or round corners, or a ring."""
    kinds = "".join(item[0] for item in path["items"])
    return kinds in ("re", "qu", "llll") or kinds.count("c") == 4


def _labelled(outlines: Sequence[Box], runs: Sequence[Run]) -> Iterator[Box]:
    """Those that are square, about as large as the letters beside them, and not inside another."""
    found = []
    for box in outlines:
        width, height = box[2] - box[0], box[3] - box[1]
        label = _label_at(_middle(box), runs)
        if label and 0.5 < width / label.size < 1.8 and abs(width - height) < 0.15 * width:
            found.append(box)
    return (box for box in found if not any(_is_mark(box, other, True) for other in found))


def _is_mark(mark: Box, box: Box, is_closed: bool) -> bool:
    """A closed shape of the box's own size is its fill or its shadow. A tick may overshoot."""
    (x, y), side = _middle(mark), box[2] - box[0]
    extent = max(mark[2] - mark[0], mark[3] - mark[1])
    slanted = min(mark[2] - mark[0], mark[3] - mark[1]) > 0.2 * side
    return (
        box[0] < x < box[2]
        and box[1] < y < box[3]
        and slanted
        and extent < (0.85 if is_closed else 1.6) * side
    )
