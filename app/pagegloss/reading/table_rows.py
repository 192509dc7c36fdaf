"""Which lines of a table start a row, and which only go on with the wrapped cells above them."""

import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from pagegloss.reading.page import CJK, Run, length, rows

Row = list[list[Run]]  # the runs of each column

NUMBER = re.compile(r"[-−+±$€£¥(]?\d[\d.,%±() ]*")
_FIRST_WORD = re.compile(rf"[{CJK}]{{1,2}}|[^\s{CJK}]*")
_PHRASE = re.compile(rf"\S \S|[-‐]$|[{CJK}]{{4}}")
_WIDEST_LEADING = 1.55  # in ems; the lines of one cell stand no further apart
_WIDER = 0.15  # in ems; a step that is this much longer than another is meant to be


@dataclass
class Grid:
    rows: list[Row]
    by_row: bool  # the file draws it row by row, and not column by column
    by_cell: bool  # it draws all the lines of a cell together, so the rows are the file's own
    guessed: bool = False  # some line may as well start a row as go on with one


def drawn_apart(bands: Sequence[Sequence[Run]]) -> list[bool]:
    """For each gap between bands, whether all above it was drawn before anything below it."""
    above = list(accumulate((max(run.order for run in band) for band in bands), max))
    below = list(accumulate((min(run.order for run in band) for band in reversed(bands)), min))[::-1]
    return [last < first for last, first in zip(above, below[1:], strict=False)]


def grid_of(bands: Sequence[Sequence[Run]], edges: Sequence[float], rules: Sequence[float]) -> Grid:
    """`edges` part the columns, and `rules` are the heights of the lines across the table."""
    lines = [in_columns(band, edges) for band in bands]
    widths = _widths(lines)
    gaps = [_gap(upper, lower, widths, rules) for upper, lower in pairwise(lines)]
    apart = drawn_apart(bands)
    by_row = _is_drawn_by_row(bands, edges, apart)
    grid = Grid([lines[0]], by_row, by_cell=by_row and not all(apart))

    unruled = [gap for gap in gaps if not gap.ruled]
    steps = [gap.step for gap in unruled] or [0.0]
    is_padded = max(steps) > min(steps) + _WIDER
    # Rules may stand under every row, or only between groups of rows.
    is_gridded = len(rules) > 3 and not any(gap.is_whole_row and not gap.wraps for gap in unruled)
    has_wraps = any(gap.wraps and not gap.is_whole_row for gap in unruled)
    for gap, line, is_apart in zip(gaps, lines[1:], apart, strict=True):
        row, is_wide = grid.rows[-1], gap.step > min(_WIDEST_LEADING, min(steps) + _WIDER)
        in_header = len(grid.rows) == 1 and len(rules) > 2 and bisect(rules, gap.height) == 1 and gap.wraps
        goes_on: bool | None
        if by_row and not is_apart:
            goes_on = True
        elif gap.ruled or gap.figures:
            goes_on = False
        elif is_gridded or in_header:
            goes_on = True
        elif grid.by_cell:
            goes_on = gap.step < _WIDEST_LEADING and _follows_last_drawn(row, line)
        elif is_wide:
            goes_on = False
        elif gap.wraps and is_padded:
            goes_on = True
        elif not gap.wraps:
            # An item of a list within a cell, or a row that shares its first cell with the one above.
            goes_on = False if line[0] or not has_wraps else None
        else:
            goes_on = _by_wording(row, line, has_wraps=has_wraps)
        grid.guessed |= goes_on is None
        if goes_on or (goes_on is None and gap.wraps and not gap.is_whole_row):
            grid.rows[-1] = [cell + more for cell, more in zip(row, line, strict=True)]
        else:
            grid.rows.append(line)
    return grid


def overhang(
    bands: Sequence[Sequence[Run]],
    below: Sequence[Sequence[Run]],
    edges: Sequence[float],
    rules: Sequence[float],
) -> int:
    """How many of the bands below a table go on with one cell of its last row."""
    lines = [in_columns(band, edges) for band in bands]
    widths, upper = _widths(lines), lines[-1]
    starts = [
        min((run.x0 for cell in column for run in cell), default=0) for column in zip(*lines, strict=True)
    ]
    for count, band in enumerate(below):
        lower = in_columns(band, edges)
        gap = _gap(upper, lower, widths, rules)
        crosses = any(
            run.x0 < start < run.x1 for run in band for start in starts[bisect(edges, run.x0) + 1 :]
        )
        if gap.ruled or gap.step > _WIDEST_LEADING or not gap.wraps or crosses:
            return count
        upper = lower
    return len(below)


def in_columns(band: Sequence[Run], edges: Sequence[float]) -> Row:
    line: Row = [[] for _ in range(len(edges) + 1)]
    for run in band:
        line[bisect(edges, run.x0)].append(run)
    return line


def _widths(lines: Sequence[Row]) -> list[float]:
    return [max(map(_width, column)) for column in zip(*lines, strict=True)]


@dataclass(frozen=True)
class _Gap:
    """Between a line of the table and the one above it."""

    height: float
    step: float  # from line to line, in ems
    ruled: bool
    is_whole_row: bool  # the line has something in every column
    figures: bool  # one stands under another
    wraps: bool  # each piece of the line stands under one that had no room for its first word


def _gap(upper: Row, lower: Row, widths: Sequence[float], rules: Sequence[float]) -> _Gap:
    last = max((run for cell in upper for run in cell), key=lambda run: run.middle)
    first = min((run for cell in lower for run in cell), key=lambda run: run.middle)
    pairs = [
        (rows(above)[-1] if above else [], rows(below)[0], width)
        for above, below, width in zip(upper, lower, widths, strict=True)
        if below
    ]
    figures = any(
        NUMBER.fullmatch(text_of(above)) and NUMBER.fullmatch(text_of(below)) for above, below, _ in pairs
    )
    # Where every cell is one word, no cell has room for two.
    has_phrases = not all(lower) or any(_PHRASE.search(text_of(above)) for above, _, _ in pairs)
    return _Gap(
        (last.middle + first.middle) / 2,
        (first.middle - last.middle) / max(first.size, last.size),
        bisect(rules, last.middle) != bisect(rules, first.middle),
        all(lower),
        figures,
        not figures and has_phrases and all(_is_full(*pair) for pair in pairs),
    )


def text_of(line: Sequence[Run]) -> str:
    return " ".join(run.text for run in line)


def _width(cell: Sequence[Run]) -> float:
    return max(run.x1 for run in cell) - min(run.x0 for run in cell) if cell else 0.0


def _is_full(above: Sequence[Run], below: Sequence[Run], room: float) -> bool:
    text = text_of(below)
    word = _width(below) * length(_FIRST_WORD.findall(text)[0]) / length(text)
    return bool(above) and _width(above) + 1.2 * word + 1.5 * below[0].size > room


def _is_drawn_by_row(bands: Sequence[Sequence[Run]], edges: Sequence[float], apart: Sequence[bool]) -> bool:
    """Whether the drawing often goes back to the left, and leaves what is above it finished."""
    runs = sorted((run for band in bands for run in band), key=lambda run: run.order)
    returns = sum(bisect(edges, later.x0) < bisect(edges, run.x0) for run, later in pairwise(runs))
    return min(returns, sum(apart)) >= min(3, 0.3 * len(apart))


def _follows_last_drawn(row: Row, line: Row) -> bool:
    """A row's last cell may go on below all the others."""
    last = max(range(len(row)), key=lambda column: max((run.order for run in row[column]), default=-1))
    return last > 0 and not any(line[:last] + line[last + 1 :])


def _by_wording(row: Row, line: Row, *, has_wraps: bool) -> bool | None:
    """Whether a line that could be wrapped is. A cell that began with a capital goes on in small letters."""
    starts = [(cell[0].text[0], more[0].text[0]) for cell, more in zip(row, line, strict=True) if more]
    capitals = [later for first, later in starts if first.isupper()]
    if capitals and all(later.islower() for later in capitals):
        return True
    if all(line) and (not has_wraps or (capitals and all(map(str.isupper, capitals)))):
        return False
    return None
