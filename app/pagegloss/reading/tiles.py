"""Cuts a page whose print is too small for one picture into tiles, where the cuts cross least."""

from collections.abc import Iterator, Sequence
from statistics import median

from pagegloss.models.pages import Area, Tile
from pagegloss.reading.layout import compose
from pagegloss.reading.page import Box, PageText, turned_back, usual_size
from pagegloss.reading.pictures import largest_zoom

_LEAST_TYPE_PIXELS = 9
_MAX_HALVINGS = 5
_PLACES_TRIED = 100


def tiles_of(page: PageText, figures: Sequence[Box], unread: Sequence[Area]) -> tuple[Tile, ...]:
    """None if one picture will do."""
    lines = [_placed(area, page) for area in unread]
    size = usual_size(page.runs)
    if len(lines) > len(page.runs):
        size = 0.8 * median(min(right - left, bottom - top) for left, top, right, bottom in lines)
    whole: Box = 0, 0, page.width, page.height
    if not size or _is_legible(whole, size):
        return ()
    content = [*(run.box for run in page.runs), *lines, *figures]
    return tuple(
        Tile(page.area(box), compose(page.only(run for run in page.runs if _holds(box, run.box))).text)
        for box in _cut(whole, content, size, _MAX_HALVINGS)
    )


def _placed(area: Area, page: PageText) -> Box:
    left, top, right, bottom = turned_back(area, page.turn, 1, 1)
    return left * page.width, top * page.height, right * page.width, bottom * page.height


def _is_legible(box: Box, size: float) -> bool:
    return size * largest_zoom(box[2] - box[0], box[3] - box[1]) >= _LEAST_TYPE_PIXELS


def _holds(tile: Box, box: Box) -> bool:
    return all(tile[axis] <= (box[axis] + box[axis + 2]) / 2 < tile[axis + 2] for axis in (0, 1))


def _cut(tile: Box, content: Sequence[Box], size: float, halvings: int) -> Iterator[Box]:
    left, top, right, bottom = tile
    content = [
        box for box in content if box[0] < right and left < box[2] and box[1] < bottom and top < box[3]
    ]
    if not content:
        return
    if not halvings or _is_legible(tile, size):
        yield tile
        return
    # Columns are read one after another, so a cut between them comes first, unless it leaves thin strips.
    crossed, x = _best_cut(left, right, [(box[0], box[2]) for box in content])
    crossed_level, y = _best_cut(top, bottom, [(box[1], box[3]) for box in content])
    shape = (right - left) / (bottom - top)
    if shape > 2.5 or (shape > 0.5 and crossed <= crossed_level + 2):
        halves = (left, top, x, bottom), (x, top, right, bottom)
    else:
        halves = (left, top, right, y), (left, y, right, bottom)
    for half in halves:
        yield from _cut(half, content, size, halvings - 1)


def _best_cut(start: float, end: float, spans: Sequence[tuple[float, float]]) -> tuple[int, float]:
    """How many spans it crosses, and where in the middle part it lies."""
    places = (start + (end - start) * (0.3 + 0.4 * step / _PLACES_TRIED) for step in range(_PLACES_TRIED + 1))
    nearest_first = sorted(places, key=lambda place: abs(2 * place - start - end))
    cuts = ((sum(low - 1 < place < high + 1 for low, high in spans), place) for place in nearest_first)
    return min(cuts, key=lambda cut: cut[0])
