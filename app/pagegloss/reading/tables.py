"""Tells a table from columns of text, and writes it as Markdown."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from pagegloss.reading.page import EQUATION_NUMBER, Box, Run, bounds, length, rows
from pagegloss.reading.prose import BULLET, LINE_NUMBER, MARKER, glue
from pagegloss.reading.table_rows import NUMBER, Grid, Row, grid_of, in_columns, overhang, text_of

_FIGURE = re.compile(r"[-−+$€£¥]?\d[\d.,]*%?( ?± ?[\d.]+)?")
_SHORT_CELL = 25
_PAGE_OF_LINES = 20  # as in the columns of an index


class Table(NamedTuple):
    text: str = ""  # empty if it is none
    runs: Sequence[Run] = ()  # cell by cell
    bands: int = 0
    guessed: bool = False  # its rows, or whether it is a table at all


def as_table(bands: Sequence[Sequence[Run]], below: Sequence[Sequence[Run]], rules: Sequence[Box]) -> Table:
    """Its last row may take in some of the bands `below`."""
    edges = _column_edges(bands)
    if len(bands) < 2 or not edges:
        return Table()
    size = bands[0][0].size
    heights = _ruled_heights(bounds(run.box for band in bands for run in band), rules)
    bands = [*bands, *below[: overhang(bands, below, edges, heights)]]
    runs = [run for band in bands for run in band]
    columns = in_columns(runs, edges)
    if not all(columns):
        return Table()
    _, top, _, bottom = bounds(run.box for run in runs)
    lines = [y for y in heights if top - 1.5 * size < y < bottom + 1.5 * size]
    found = grid_of(bands, edges, lines)
    grid = [part for row in found.rows for part in _unmerged(row, rules)]
    full = sum(sum(map(bool, row)) >= 2 for row in grid)
    if full < max(2 if lines or len(edges) > 1 else 3, 0.5 * len(grid)):
        return Table()
    # One row as tall as all the others together is a pair of columns that stands above a table.
    if max(len(rows(cell)) for row in grid for cell in row) > max(4, len(bands) / 2):
        return Table()
    is_tabular, is_sure = _judged(columns, found, rules=len(lines))
    if not is_tabular:
        return Table(guessed=not is_sure)
    grid = _with_spans(grid, columns, rules)
    header, *body = ("|" + "|".join(map(_cell, row)) + "|" for row in grid)
    in_order = {id(run): run for row in grid for cell in row for line in rows(cell) for run in line}
    text = "\n".join([header, "|" + "-|" * len(columns), *body])
    return Table(
        text, list(in_order.values()), len(bands), found.guessed or not is_sure or _is_crowded(grid, columns)
    )


def second_table(bands: Sequence[Sequence[Run]], rules: Sequence[Box]) -> int:
    """The band above which one table's last rule is followed by another's first, of another width. Or 0."""
    for index, (upper, lower) in enumerate(pairwise(bands), 1):
        left, _, right, _ = bounds(run.box for run in (*upper, *lower))
        top, bottom = max(run.middle for run in upper), min(run.middle for run in lower)
        between = [rule for rule in rules if top < rule[1] < bottom and rule[0] < right and left < rule[2]]
        heights = sorted(rule[1] for rule in between)
        if heights and heights[-1] - heights[0] > 0.7 * upper[0].size:
            ends = [
                max(rule[2] for rule in between if abs(rule[1] - y) < 1) for y in (heights[0], heights[-1])
            ]
            if abs(ends[0] - ends[1]) > 2:
                return index
    return 0


def _column_edges(bands: Sequence[Sequence[Run]]) -> list[float]:
    edges = _gaps(bands, len(bands) // 6)
    # A column of labels that span rows is nearly empty, but nothing crosses the gap beside it.
    starts = sorted(run.x0 for band in bands for run in band)
    for edge in (*_gaps(bands, 0), *_gaps(bands, 1)):
        trial = sorted([*edges, edge])
        counts = [0, *(bisect(starts, x) for x in trial), len(starts)]
        if all(after - before >= 2 for before, after in pairwise(counts)):
            edges = trial
    return edges


def _gaps(bands: Sequence[Sequence[Run]], allowed: int) -> list[float]:
    """Gaps that nearly all rows leave free: a few cells may span columns."""
    runs = [run for band in bands if len(band) > 1 for run in band]
    size = median(run.size for band in bands for run in band)
    events = sorted([(run.x0, 1) for run in runs] + [(run.x1, -1) for run in runs])
    edges, depth, peak = [], 0, 0
    gap: list[tuple[int, float, float]] = []
    for (x, step), (following, _) in pairwise(events):
        depth += step
        if depth <= allowed:
            gap.append((depth, x, following))
            continue
        if peak and gap and x - gap[0][1] > 0.5 * size:
            _, start, end = min(gap, key=lambda part: (part[0], part[1] - part[2]))
            edges.append((start + end) / 2)
        gap, peak = [], depth
    return edges


def _ruled_heights(table: Box, rules: Sequence[Box]) -> list[int]:
    """Where lines run across much of its width, which an underline or a fraction's bar does not."""
    left, _, right, _ = table
    covered: dict[int, float] = defaultdict(float)
    for rule in rules:
        covered[round(rule[1])] += max(0, min(rule[2], right) - max(rule[0], left))
    return sorted(height for height, width in covered.items() if width > 0.6 * (right - left))


def _judged(columns: Row, grid: Grid, *, rules: int) -> tuple[bool, bool]:
    """Whether they make a table, and whether anything but their alignment says so."""
    numbered = [sum(bool(LINE_NUMBER.fullmatch(run.text)) for run in column) for column in columns]
    if numbered[0] == len(columns[0]) or max(numbered) >= 3:  # pseudocode
        return False, True
    numeric = any(map(_is_numeric, columns[1:]))
    if len(columns) == 2 and all(MARKER.fullmatch(run.text) for run in columns[0]) and not numeric:
        return False, True
    if rules < 2 and any(map(_is_list, columns)):
        return False, True
    is_filled = sum(map(all, grid.rows)) > 0.7 * len(grid.rows)
    is_regular = is_filled and len(grid.rows) > (3 if len(columns) == 2 else 2)
    lengths = [median(map(length, _lines(column))) for column in columns]
    has_labels = min(lengths) < _SHORT_CELL
    # The frames of a handout's slides are rules too.
    is_ruled = rules > 2 and (has_labels or (rules > 3 and not grid.guessed))
    if is_regular and (grid.by_cell or is_ruled or numeric):
        return True, True
    # Two lists side by side look just like a table of short cells.
    is_prose = not is_regular or not has_labels or len(grid.rows) > _PAGE_OF_LINES
    if rules < 2 and any(map(_is_running_text, columns)):
        return False, is_prose
    if not grid.by_row:
        is_small = max(lengths) < _SHORT_CELL and min(map(len, columns)) >= 3
        return (True, True) if (rules >= 2 or numeric) and is_small else (False, is_prose)
    if rules >= 2 or numeric:
        return True, is_filled or numeric or rules > 3
    if not has_labels or (min(lengths) >= 12 and min(lengths) > 0.5 * max(lengths)):
        return False, is_prose
    # OCR finds lines from top to bottom, whichever way they belong together.
    return True, is_filled and not any(run.words for run in columns[0])


def _is_crowded(grid: Sequence[Row], columns: Row) -> bool:
    """Whether cells may have run together. A table of contents has titles that span its columns."""
    if any(run.text.endswith("…") for run in columns[-2]):
        return False
    return _overruns(grid, columns) or any(map(_holds_two_columns, columns))


def _holds_two_columns(column: list[Run]) -> bool:
    lines = (line for line in rows(column) if len(line) > 1 and not MARKER.fullmatch(line[0].text))
    return max(Counter(round(line[1].x0) for line in lines).values(), default=0) > 1


def _overruns(grid: Sequence[Row], columns: Row) -> bool:
    """Whether text reaches into an empty cell: it spans two columns, or is two cells with no room between."""
    starts = [median(run.x0 for run in column) for column in columns]
    return any(
        run.x1 > next_start + run.size and not following
        for index, row in enumerate(grid)
        if sum(map(bool, row)) > 1
        for (cell, following), (start, next_start) in zip(pairwise(row), pairwise(starts), strict=True)
        for run in cell
        if index > 1 or abs(run.x0 - start) < 1  # a heading is centred over its columns
    )


def _is_numeric(column: list[Run]) -> bool:
    numbers = [run.text for run in column if NUMBER.fullmatch(run.text)]
    return 2 * len(numbers) > len(column) and not all(map(EQUATION_NUMBER.fullmatch, numbers))


def _lines(column: list[Run]) -> list[str]:
    return [text_of(line) for line in rows(column)]


def _is_list(column: list[Run]) -> bool:
    """Such as bullets beside a diagram."""
    lines = _lines(column)
    return sum(bool(BULLET.match(line)) and len(line) > 3 for line in lines) >= max(2, len(lines) / 3)


def _is_running_text(column: list[Run]) -> bool:
    """Such as prose beside margin notes."""
    lines = _lines(column)
    flowing = sum(
        length(upper) > _SHORT_CELL and upper[-1] not in ".!?" and lower[0].islower()
        for upper, lower in pairwise(lines)
    )
    return flowing >= max(3, 0.6 * len(lines))


def _crosses(rule: Box, runs: Sequence[Run]) -> bool:
    return rule[0] < (min(run.x0 for run in runs) + max(run.x1 for run in runs)) / 2 < rule[2]


def _unmerged(row: Row, rules: Sequence[Box]) -> list[Row]:
    """A label that spans several rows ties them into one. Rules, or figures in line, tell them apart."""
    stacks = [rows(cell) for cell in row]
    if len(tallest := max(stacks, key=len)) < 2:
        return [row]
    cells = [run for line in tallest for run in line]
    cuts = [
        middle
        for upper, lower in pairwise(tallest)
        if (middle := (upper[0].middle + lower[0].middle) / 2)
        if any(upper[0].middle < rule[1] < lower[0].middle and _crosses(rule, cells) for rule in rules)
    ]
    figures = [
        stack for stack in stacks if len(stack) > 1 and all(_FIGURE.fullmatch(line[0].text) for line in stack)
    ]
    if not cuts and figures and sum(len(stack) == len(figures[0]) for stack in stacks) > 1:
        cuts = [(upper[0].middle + lower[0].middle) / 2 for upper, lower in pairwise(figures[0])]
    parts: list[Row] = [[[] for _ in row] for _ in range(len(cuts) + 1)]
    for column, (cell, stack) in enumerate(zip(row, stacks, strict=True)):
        spans = len(stack) == 1 and any(abs(cell[0].middle - cut) < 0.3 * cell[0].size for cut in cuts)
        for run in cell:
            for part in parts if spans else [parts[bisect(cuts, run.middle)]]:
                part[column].append(run)
    return parts


def _with_spans(grid: list[Row], columns: list[list[Run]], rules: Sequence[Box]) -> list[Row]:
    """A cell that the rules between some rows stop short of is repeated in each of those rows."""
    heights = [median(run.middle for cell in row for run in cell) for row in grid]
    between = [[rule for rule in rules if upper < rule[1] < lower] for upper, lower in pairwise(heights)]
    for index, column in enumerate(columns):
        spans = [[grid[0]]]
        for row, near in zip(grid[1:], between, strict=True):
            if not near or any(_crosses(rule, column) for rule in near):
                spans.append([])
            spans[-1].append(row)
        for span in spans:
            if len(filled := {tuple(row[index]) for row in span if row[index]}) == 1:
                for row in span:
                    row[index] = list(*filled)
    return grid


def _cell(runs: list[Run]) -> str:
    lines = [" ".join(run.text.strip() for run in row) for row in rows(runs)]
    return reduce(glue, lines).replace("|", "\\|") if lines else ""
