"""Writes matrices and cases on one line, row by row: [a, b; c, d]. Both are drawn from bracket to bracket."""

from collections.abc import Sequence
from dataclasses import dataclass

from pagegloss.reading.fragments import Fragment
from pagegloss.reading.page import rows
from pagegloss.reading.runs import lines_of, run_of

_CLOSING = {"(": ")", "[": "]", "{": ""}
_MAX_PARTS = 600


@dataclass
class _Bracket:
    sign: str
    start: int
    end: int
    top: float
    bottom: float


def with_matrices(fragments: list[Fragment]) -> list[Fragment]:
    """Inner ones first, so that a matrix can stand inside larger brackets."""
    if not any(fragment.bracket for fragment in fragments):
        return fragments
    fragments = _with_dots(fragments)
    for opening in reversed([bracket for bracket in _brackets(fragments) if bracket.sign in _CLOSING]):
        end = _end_of_content(fragments, opening)
        closing = next(iter(_brackets(fragments[end : end + 40])), None)
        if closing and closing.start == 0 and closing.sign == (_CLOSING[opening.sign] or "}"):
            after, sign = end + closing.end, closing.sign
        elif opening.sign == "{":
            after, sign = end, "}"
        else:
            continue
        grid = rows([run_of(line) for line in lines_of(fragments[opening.end : end])])
        if len(grid) > 1:
            whole = fragments[opening.start : after]
            text = "; ".join(", ".join(run.text.rstrip(",") for run in row) for row in grid)
            size = max(part.size for part in whole)
            fragments[opening.start : after] = [
                Fragment(
                    opening.sign + text + sign,
                    [min(part.x0 for part in whole)],
                    [max(part.x1 for part in whole)],
                    (opening.top + opening.bottom) / 2 + 0.25 * size,
                    size,
                    order=whole[0].order,
                    colour=whole[0].colour,
                    spaced=True,
                    tall=True,
                    parts=whole,
                )
            ]
    return fragments


def _brackets(fragments: Sequence[Fragment]) -> list[_Bracket]:
    found: list[_Bracket] = []
    for index, fragment in enumerate(fragments):
        if not fragment.bracket:
            continue
        sign, top, bottom = fragment.bracket
        if (
            found
            and found[-1].end == index
            and abs(fragments[index - 1].x0 - fragment.x0) < 0.2 * fragment.size
        ):
            last = found[-1]
            found[-1] = _Bracket(
                last.sign or sign, last.start, index + 1, min(last.top, top), max(last.bottom, bottom)
            )
        else:
            found.append(_Bracket(sign, index, index + 1, top, bottom))
    return found


def _end_of_content(fragments: Sequence[Fragment], opening: _Bracket) -> int:
    lowest, left = opening.top, fragments[opening.start].x0
    for end in range(opening.end, min(len(fragments), opening.end + _MAX_PARTS)):
        each = fragments[end]
        closes = (
            each.bracket
            and min(abs(each.bracket[1] - opening.top), abs(each.bracket[2] - opening.bottom)) < 2
        )
        # Cases have no closing bracket: they end where the formula goes back up to its own line.
        goes_on = opening.sign == "{" and each.baseline < lowest - max(
            each.size, 0.3 * (opening.bottom - opening.top)
        )
        if closes or goes_on or each.x0 <= left or not opening.top < each.baseline < opening.bottom + 1:
            return end
        lowest = max(lowest, each.baseline)
    return min(len(fragments), opening.end + _MAX_PARTS)


def _with_dots(fragments: list[Fragment]) -> list[Fragment]:
    """TeX builds ⋮ and ⋱ from three full stops."""
    found: list[Fragment] = []
    for fragment in fragments:
        found.append(fragment)
        if len(three := found[-3:]) == 3 and all(dot.text == "." for dot in three):
            first, _, last = three
            if 0.4 * last.size < last.baseline - first.baseline < last.size:
                last.text = "⋮" if abs(last.x0 - first.x0) < 0.1 * last.size else "⋱"
                last.x0 = first.x0
                found[-3:] = [last]
    return found
