"""Reading order, by cutting a page along its white space. Typed text and OCR take the same way."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from pagegloss.reading import prose
from pagegloss.reading.page import (
    EQUATION_NUMBER,
    Box,
    PageText,
    Run,
    amount,
    bounds,
    is_rtl,
    length,
    rows,
    turned_back,
    usual_size,
)
from pagegloss.reading.table_rows import drawn_apart
from pagegloss.reading.tables import Table, as_table, second_table

Band = list[Run]

_MAX_DEPTH = 24
_MAX_RUNS = 4000  # a map or a plot, with no order to find
_WRAPPED = 90  # letters in a paragraph of more than one line


Part = Table | list[Run]  # a list is one line
_BREAK = Table()  # where a column ends


@dataclass
class _Gutter:
    """White space that runs down between bands `first` and `last`, with text on both sides of it."""

    left: float
    right: float
    first: int
    last: int


class Composed(NamedTuple):
    text: str
    runs: list[Run]  # in the order in which they were written
    guessed: bool  # some rows or columns could be read in another way


def compose(page: PageText) -> Composed:
    turns = sorted({run.turn for run in page.runs}, key=lambda turn: (-amount(_turned(page, turn)), turn))
    blocks: list[str] = []
    in_order: list[Run] = []
    guessed = False
    for turn in turns:
        runs, rules = _turned(page, turn), () if turn else page.rules
        if is_rtl("".join(run.text for run in runs)):
            runs = [replace(run, x0=-run.x1, x1=-run.x0) for run in runs]
            rules = tuple((-right, top, -left, bottom) for left, top, right, bottom in rules)
        unmoved = dict(zip(map(id, runs), (run for run in page.runs if run.turn == turn), strict=True))
        lines: list[list[Run]] = []
        for part in [*_arrange(runs, rules, 0 if len(runs) <= _MAX_RUNS else _MAX_DEPTH), _BREAK]:
            if isinstance(part, Table):
                blocks += [prose.write(lines) if lines else "", part.text]
                lines, guessed = [], guessed or part.guessed
            else:
                lines.append(part)
            in_order += [unmoved[id(run)] for run in (part.runs if isinstance(part, Table) else part)]
    return Composed(reduce(_followed, filter(None, blocks), ""), in_order, guessed)


def _followed(text: str, block: str) -> str:
    """A sentence that fills one column to its end goes on in the next."""
    last, first = text.rpartition("\n")[2], block.partition("\n")[0]
    if len(last) > _WRAPPED and re.search(r"[^\W\d_][,-]?$", last) and re.match(r"[a-zа-я]+[ ,.-]", first):
        return prose.glue(text, block)
    return f"{text}\n\n{block}" if text else block


def margin_notes(page: PageText) -> list[Run]:
    """Short lines in a narrow margin beside running prose. They would break into its sentences."""
    long = [run for run in page.runs if not run.turn and length(run.text) > 30]
    if len(long) < 8 or sum(run.text[0].islower() for run in long) < 0.5 * len(long):
        return []
    left, right = (
        sorted(run.x0 for run in long)[len(long) // 5],
        sorted(run.x1 for run in long)[-len(long) // 5],
    )
    size, notes = usual_size(long), []
    for side in ([run for run in page.runs if run.x1 < left], [run for run in page.runs if run.x0 > right]):
        side = [run for run in side if not run.turn and not EQUATION_NUMBER.fullmatch(run.text)]
        if not any(re.search(r"[^\W\d_]{4}", run.text) for run in side) or len(side) > 0.6 * len(long):
            continue
        start, _, end, _ = bounds(run.box for run in side)
        ruled = any(
            rule[0] < end - size and start < rule[2] and rule[2] - rule[0] > 0.8 * (right - left)
            for rule in page.rules
        )
        # A term or a name that hangs to the left of its paragraph is as large as the text.
        aside = usual_size(side) < 0.9 * size or (start > right and not ruled and len(rows(side)) > 2)
        if aside and end - start < 0.3 * (right - left):
            notes += [run for run in side if not prose.MARKER.fullmatch(run.text) or start > right]
    return notes


def _turned(page: PageText, turn: int) -> list[Run]:
    runs = [run for run in page.runs if run.turn == turn]
    return [run.at(turned_back(run.box, turn, page.width, page.height)) for run in runs] if turn else runs


def _arrange(runs: list[Run], rules: Sequence[Box], depth: int) -> Iterator[Part]:
    bands = _bands(runs)
    gutter = _best_gutter(bands) if depth < _MAX_DEPTH else None
    if gutter is None:
        yield from rows(runs)
        return
    first, last = gutter.first, gutter.last + 1
    table = as_table(bands[first:last], bands[last:], rules)
    last = max(last, first + table.bands)
    if table.text and (second := second_table(bands[first:last], rules)):
        for part in (bands[: first + second], bands[first + second :]):
            yield from _arrange(_joined(part), rules, depth + 1)
        return
    if not table.text:
        # One column may start higher, or end lower, than the other.
        while first > 0 and _leaves_free(bands[first - 1], gutter):
            first -= 1
        while last < len(bands) and _leaves_free(bands[last], gutter):
            last += 1
    yield from _arrange(_joined(bands[:first]), rules, depth + 1)
    if table.text or table.guessed:
        yield table
    if not table.text:
        yield from _columns(bands[first:last], gutter, rules, depth + 1)
    yield from _arrange(_joined(bands[last:]), rules, depth + 1)


def _columns(bands: list[Band], gutter: _Gutter, rules: Sequence[Box], depth: int) -> Iterator[Part]:
    if len(sections := _sections(bands)) > 1:
        for section in sections:
            yield from _arrange(section, rules, depth)
        return
    runs, middle = _joined(bands), (gutter.left + gutter.right) / 2
    for side in ([run for run in runs if run.x0 < middle], [run for run in runs if run.x0 >= middle]):
        yield _BREAK
        yield from _arrange(side, rules, depth)
    yield _BREAK


def _sections(bands: list[Band]) -> list[list[Run]]:
    """Rows of slides on a handout, or a line under two columns: the order of drawing gives them away."""
    apart = drawn_apart(bands)
    shared = [index for index, band in enumerate(bands) if len(band) > 1]
    # Where columns were drawn line by line, as OCR finds them, only a wide gap ends them.
    line_by_line = bool(shared) and all(apart[shared[0] : shared[-1]])
    sections = [list(bands[0])]
    for (upper, lower), is_apart in zip(pairwise(bands), apart, strict=True):
        gap = min(run.y0 for run in lower) - max(run.y1 for run in upper)
        if is_apart and gap > (2.5 if line_by_line else 0.7) * min(upper[0].size, lower[0].size):
            sections.append([])
        sections[-1] += lower
    return sections


def _bands(runs: list[Run]) -> list[Band]:
    """Groups of runs with white space all the way across between them."""
    bands: list[Band] = []
    bottom = float("-inf")
    for run in sorted(runs, key=lambda run: run.y0):
        if run.y0 > bottom - 0.15 * run.size:
            bands.append([])
        bands[-1].append(run)
        bottom = max(bottom, run.y1)
    return [sorted(band, key=lambda run: run.x0) for band in bands]


def _joined(bands: Sequence[Band]) -> list[Run]:
    return [run for band in bands for run in band]


def _best_gutter(bands: list[Band]) -> _Gutter | None:
    found: list[_Gutter] = []
    active: list[_Gutter] = []
    size = median(run.size for run in _joined(bands)) if bands else 0
    for index, band in enumerate(bands):
        continued = []
        for left, right in _gaps(band):
            inner = abs(left + right) < float("inf")
            narrowed = [
                _Gutter(max(left, old.left), min(right, old.right), old.first, index if inner else old.last)
                for old in active
                if min(right, old.right) - max(left, old.left) > 0.6 * size
            ]
            fresh = [_Gutter(left, right, index, index)] if inner and right - left > 0.8 * size else []
            continued += narrowed or fresh
        found += [old for old in active if not any(_within(new, old) for new in continued)]
        active = continued

    def merit(gutter: _Gutter) -> tuple[float, float]:
        height = max(run.y1 for run in bands[gutter.last]) - min(run.y0 for run in bands[gutter.first])
        return height, gutter.right - gutter.left

    ranked = sorted(found + active, key=merit, reverse=True)
    return next((gutter for gutter in ranked if _divides(bands, gutter)), None)


def _within(new: _Gutter, old: _Gutter) -> bool:
    return new.first == old.first and old.left <= new.left and new.right <= old.right


def _gaps(band: Band) -> Iterator[tuple[float, float]]:
    right = float("-inf")
    for run in band:
        if run.x0 > right:
            yield right, run.x0
        right = max(right, run.x1)
    yield right, float("inf")


def _leaves_free(band: Band, gutter: _Gutter) -> bool:
    middle = (gutter.left + gutter.right) / 2
    return not any(run.x0 < middle < run.x1 for run in band)


def _divides(bands: list[Band], gutter: _Gutter) -> bool:
    """The space after bullets, before equation numbers or within code divides nothing."""
    runs = _joined(bands[gutter.first : gutter.last + 1])
    left = [run for run in runs if run.x0 < gutter.right]
    right = [run for run in runs if run.x0 >= gutter.right]
    if len(rows(runs)) < 2 or all(EQUATION_NUMBER.fullmatch(run.text) for run in right):
        return False
    if all(prose.BULLET.fullmatch(run.text) for run in left) or _is_loosely_justified(rows(runs)):
        return False
    if any(prose.LINE_NUMBER.fullmatch(run.text) for run in left) and _line_by_line(bands, gutter):
        return False
    if all(prose.MARKER.fullmatch(run.text) for run in left):
        return len(right) > 1.8 * len(left) and not any(run.mono for run in right) and len(left) > 2
    code = all(run.mono or prose.MARKER.fullmatch(run.text) for run in runs)
    return not (code and _line_by_line(bands, gutter))


def _is_loosely_justified(lines: list[list[Run]]) -> bool:
    """The wide spaces of two or three lines of prose may happen to stand one above another."""
    size, ends = lines[0][0].size, [line[-1].x1 for line in lines]
    spaces = [[after.x0 - before.x1 for before, after in pairwise(line)] for line in lines]
    even = all(max(each) < min(2.5 * size, min(each) + 0.6 * size) for each in spaces if each)
    if len(lines) > 3 or any(re.fullmatch(r"[\W\d]{4,}", run.text) for line in lines for run in line):
        return False
    return even and max(ends) - min(ends) < 0.3 * size and min(map(amount, lines)) > 30


def _line_by_line(bands: list[Band], gutter: _Gutter) -> bool:
    return all(drawn_apart(bands[gutter.first : gutter.last + 1]))
