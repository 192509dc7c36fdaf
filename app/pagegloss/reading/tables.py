"""Tells a table from columns of text, and writes it as Markdown."""

import re
from bisect import bisect
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise
from statistics import median

from pagegloss.reading.page import Box, Run, bounds, length, rows
from pagegloss.reading.prose import LINE_NUMBER, MARKER, glue

_NUMBER = re.compile(r"[-−+±$€£¥(]?\d[\d.,%±() ]*")
_SHORT_CELL = 25


def drawn_apart(bands: Sequence[Sequence[Run]]) -> list[bool]:
    """For each gap between bands, whether all above it was drawn before anything below it."""
    above = list(accumulate((max(run.order for run in band) for band in bands), max))
    below = list(accumulate((min(run.order for run in band) for band in reversed(bands)), min))[::-1]
    return [last < first for last, first in zip(above, below[1:], strict=False)]


def as_table(bands: Sequence[Sequence[Run]], rules: Sequence[Box]) -> str | None:
    runs = [run for band in bands for run in band]
    edges = _column_edges(bands)
    if len(bands) < 2 or not edges:
        return None
    columns: list[list[Run]] = [[] for _ in range(len(edges) + 1)]
    for run in runs:
        columns[bisect(edges, run.x0)].append(run)
    apart = drawn_apart(bands)
    by_row = sum(apart) >= 0.3 * len(apart)
    lines = _ruled_heights(bounds(run.box for run in runs), edges[0], rules, runs[0].size)
    grid = _grid(bands, edges, apart if by_row else [True] * len(apart), lines)
    full = sum(sum(map(bool, row)) >= 2 for row in grid)
    if full < max(2 if lines or len(edges) > 1 else 3, 0.5 * len(grid)) or not all(columns):
        return None
    # One row as tall as all the others together is a pair of columns that stands above a table.
    tallest = max(len(rows(cell)) for row in grid for cell in row)
    if tallest > max(4, len(bands) / 2) or not _is_tabular(columns, by_row=by_row, ruled=len(lines) >= 2):
        return None
    written = ["|" + "|".join(map(_cell, row)) + "|" for row in grid]
    return "\n".join([written[0], "|" + "-|" * len(columns), *written[1:]])


def _column_edges(bands: Sequence[Sequence[Run]]) -> list[float]:
    """Gaps that nearly all rows leave free: a few cells may span columns."""
    runs = [run for band in bands if len(band) > 1 for run in band]
    allowed, size = len(bands) // 6, median(run.size for band in bands for run in band)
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


def _ruled_heights(box: Box, x: float, rules: Sequence[Box], size: float) -> list[float]:
    near = (rule for rule in rules if box[1] - 1.5 * size < rule[1] < box[3] + 1.5 * size)
    return sorted({round(rule[1]) for rule in near if rule[0] - size < x < rule[2] + size})


def _grid(
    bands: Sequence[Sequence[Run]], edges: list[float], apart: list[bool], lines: list[float]
) -> list[list[list[Run]]]:
    grid: list[list[list[Run]]] = []
    for index, band in enumerate(bands):
        starts = index == 0 or apart[index - 1]
        # With a rule under every row, lines that no rule divides are one row with wrapped cells.
        if starts and index and len(lines) > 3 and len(band) <= len(edges):
            starts = bisect(lines, band[0].middle) != bisect(lines, bands[index - 1][0].middle) or (
                2 * len(lines) < len(bands)
            )
        if starts:
            grid.append([[] for _ in range(len(edges) + 1)])
        for run in band:
            grid[-1][bisect(edges, run.x0)].append(run)
    return grid


def _is_tabular(columns: list[list[Run]], *, by_row: bool, ruled: bool) -> bool:
    lengths = [median(length(run.text) for run in column) for column in columns]
    numeric = any(
        sum(bool(_NUMBER.fullmatch(run.text)) for run in column) > len(column) / 2 for column in columns[1:]
    )
    if all(LINE_NUMBER.fullmatch(run.text) for run in columns[0]):
        return False
    if not by_row:
        return (ruled or numeric) and max(lengths) < _SHORT_CELL and min(map(len, columns)) >= 3
    if len(columns) == 2 and all(MARKER.fullmatch(run.text) for run in columns[0]) and not numeric:
        return False
    if ruled or numeric:
        return True
    alike = min(lengths) >= 12 and min(lengths) > 0.5 * max(lengths)
    return min(lengths) < _SHORT_CELL and not alike


def _cell(runs: list[Run]) -> str:
    lines = [" ".join(run.text.strip() for run in row) for row in rows(runs)]
    return reduce(glue, lines).replace("|", "\\|") if lines else ""
