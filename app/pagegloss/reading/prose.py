"""Writes the lines of one column compactly: paragraphs rejoined, lists nested, code indented."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import median

from pagegloss.reading.page import CJK_CHAR, Run, bounds, length
from pagegloss.reading.spelling import is_compound, is_word

_BULLETS = "•◦▪▫■□●○◆◇►▶▸▹‣⁃➢➤❖∙·"
BULLET = re.compile(rf"^\s*(?:[{_BULLETS}]\s*|[–—-]\s+)")
MARKER = re.compile(rf"\s*(?:[{_BULLETS}–—*-]|[(\[（]?(?:\d{{1,3}}(?:\.\d+)*|[a-zA-Z]|[ivx]+)[.:)\]）、]?)")
_NUMBERED = re.compile(r"\s*(?:[(\[（]?(?:\d{1,3}|[a-z])[.:)\]）]\s|\d{1,2}[.、）](?!\d)|\d{1,2} [A-Z][a-z])")
_ITEM = re.compile(r"\d{1,2}\. ")
LINE_NUMBER = re.compile(r"\d{1,3}:")
_SENTENCE_END = re.compile(r"[.!?:;。！？：；…][\"”’)）]*$")
_LONG_LINE = 28


def glue(left: str, right: str) -> str:
    """Two pieces of one sentence that stood on different lines."""
    right = right.lstrip()
    if left.endswith("~~") and right.startswith("~~"):
        return glue(left[:-2], right[2:])
    if re.search(r"[^\W\d][-‐]$", left):
        start, end = left[:-1].rsplit(" ", 1)[-1], right.split(" ", 1)[0]
        letters = re.findall(r"[^\W\d]*$", start)[0], re.findall(r"^[^\W\d]*", end)[0]
        chained = "-" in start + end and not is_word("".join(letters))
        compound = chained or is_compound(*letters)
        return (left if compound or not right[:1].islower() else left[:-1]) + right
    return left + ("" if CJK_CHAR.match(left[-1:]) or CJK_CHAR.match(right) else " ") + right


def write(rows: Sequence[Sequence[Run]]) -> str:
    lines = _indented([_line(row) for row in rows])
    right = max(line.x1 for line in lines)
    flush = sum(right - line.x1 < 1.1 * line.size for line in lines)
    steps = [(lower.y1 - upper.y1) / lower.size for upper, lower in pairwise(lines)]
    usual_step = min(median(steps), 2.5) if len(steps) > 2 else 1.3
    parts = [lines[0].text]
    for (upper, lower), step in zip(pairwise(lines), steps, strict=True):
        if step < 1.25 * usual_step and _wraps(
            upper, lower, right, justified=flush >= max(3, len(lines) / 4)
        ):
            parts[-1] = glue(parts[-1], lower.text)
        else:
            ends_paragraph = len(parts[-1]) > 2 * len(upper.text) or step > max(1.4 * usual_step, 1.7)
            ends_paragraph |= lower.size > 1.15 * upper.size and not upper.mono
            parts += ["\n\n" if ends_paragraph and not BULLET.match(lower.text) else "\n", lower.text]
    return "".join(parts)


def _line(row: Sequence[Run]) -> Run:
    if len(row) == 1:
        return row[0]
    mono = all(run.mono for run in row if not MARKER.fullmatch(run.text)) and any(run.mono for run in row)
    # Beamer sets an item's number small, on a ball.
    is_item = row[0].text.isdecimal() and row[0].size < 0.85 * row[1].size and not mono
    text = row[0].text + "." * is_item
    for last, run in pairwise(row):
        spaces = max(1, round((run.x0 - last.x1) / _advance(run))) if mono else 1
        if last is row[0] and LINE_NUMBER.fullmatch(
            last.text
        ):  # pseudocode, whose indentation is its meaning
            spaces = max(1, round((run.x0 - last.x1) / (0.7 * run.size)))
        text += " " * min(spaces, 40) + run.text
    main = max(row, key=lambda run: len(run.text))
    left, _, right, _ = bounds(run.box for run in row)
    return replace(main, text=text, x0=left, x1=right, mono=mono)


def _advance(run: Run) -> float:
    measured = (run.x1 - run.x0) / length(run.text)
    return measured if 0.45 * run.size < measured < 0.7 * run.size else 0.6 * run.size


def _indented(lines: list[Run]) -> list[Run]:
    result: list[Run] = []
    levels: list[float] = []
    for mono, group in groupby(lines, lambda line: line.mono):
        block = list(group)
        left, advance = min(line.x0 for line in block), median(map(_advance, block))
        for line in block:
            text = line.text
            if mono and not text.startswith(tuple(_BULLETS)):
                text = " " * min(round((line.x0 - left) / advance), 40) + text
            elif (bullet := BULLET.match(text)) or _ITEM.match(text):
                levels = [x for x in levels if x < line.x0 - 0.5 * line.size] + [line.x0]
                text = "  " * (len(levels) - 1) + (f"- {text[bullet.end() :]}" if bullet else text)
            result.append(line if text.rstrip() == line.text else replace(line, text=text.rstrip()))
    return result


def _wraps(upper: Run, lower: Run, right: float, *, justified: bool) -> bool:
    """Whether `lower` is only on a new line because `upper` was full. When in doubt the break stays."""
    if "~~" in upper.text + lower.text:
        upper, lower = (replace(line, text=line.text.strip("~") or "~") for line in (upper, lower))
    if upper.mono or lower.mono or abs(upper.size - lower.size) > 0.2 * upper.size:
        return False
    if BULLET.match(lower.text) or _NUMBERED.match(lower.text) or lower.text.startswith(("  ", "\u3000")):
        return False
    if re.search(r"[^\W\d]{2}[-‐]$", upper.text) and lower.text[:1].islower():
        return True
    # Lines of one pattern are a list, however well their ends line up.
    if length(upper.text) < _LONG_LINE or (upper.text[:4] == lower.text[:4] != "the "):
        return False
    room = (right - upper.x1) / upper.size
    indented = lower.x0 > upper.x0 + 0.5 * upper.size
    if _SENTENCE_END.search(upper.text):
        return justified and room < 0.3 and not indented
    if re.match(r"[^\W\d]{2}|a ", lower.text) and lower.text[0].islower() and not upper.text[-1].isdigit():
        return room < max(0.55 * len(lower.text.split(" ", 1)[0]) + 1.5, 0.12 * len(upper.text))
    hangs = indented and bool(BULLET.match(upper.text) and CJK_CHAR.match(upper.text[-1]))
    return room < 1.1 and (justified or hangs)
