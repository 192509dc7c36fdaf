"""Roots and overlines, whose reach only a drawn line shows: √(x + 1), overline(AB)."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from pagegloss.reading.fragments import Fragment
from pagegloss.reading.maths import with_fractions
from pagegloss.reading.page import Box
from pagegloss.reading.runs import rank, with_scripts

_LONGEST_OVERLINE = 8  # in ems


def with_bars(
    fragments: list[Fragment], rules: Sequence[Box], curves: Sequence[Box]
) -> tuple[list[Fragment], list[Box]]:
    """Also gives the other rules. Some programs draw the root sign as one of `curves`."""
    others: list[Box] = []
    reach = 3 * max((fragment.size for fragment in fragments), default=0)
    by_height = sorted(fragments, key=_baseline)
    for rule in sorted(rules, key=lambda rule: rule[2] - rule[0]):
        start, end = (bisect_left(by_height, rule[1] + way * reach, key=_baseline) for way in (-1, 1))
        near = [each for each in by_height[start:end] if each.x0 < rule[2] and each.x1 > rule[0] - 2]
        if near and (joined := _with_bar(fragments, near, rule, rules, others, curves)):
            fragments, by_height = joined, sorted(joined, key=_baseline)
        else:
            others.append(rule)
    return fragments, others


def _baseline(fragment: Fragment) -> float:
    return fragment.baseline


def _with_bar(
    fragments: list[Fragment],
    near: list[Fragment],
    bar: Box,
    rules: Sequence[Box],
    shorter: list[Box],
    curves: Sequence[Box],
) -> list[Fragment] | None:
    left, y, right, _ = bar
    sign = next((each for each in near if _ends_in_root(each, bar)), None)
    if sign and any(
        abs(x - left) < 2 and 0 < y - top < 2 * sign.size and end > right for x, top, end, _ in rules
    ):
        return None  # a fraction that stands first under the root
    is_root = bool(sign) or (any(each.maths for each in near) and any(_is_hook(c, bar) for c in curves))
    if not (is_root or _may_be_overline(near, bar)):
        return None
    lowest = 2.2 if is_root else 1.05
    below = [each for each in near if 0.4 < (each.baseline - y) / each.size < lowest and _under(each, bar)]
    if not below:
        return None
    start = min(map(fragments.index, below))
    inner = [rule for rule in shorter if left - 1 < rule[0] and rule[2] < right + 1 and rule[1] > y]
    end = _end(fragments, start, bar, inner)
    before, parts, after = _cut_out(fragments[start:end], bar)
    size = max(part.size for part in parts)
    flush = max(abs(parts[0].x0 - left), abs(max(part.x1 for part in parts) - right)) < 0.2 * size
    # Over a piece of a word, it is a part of some drawing.
    is_variable = any(part.maths for part in parts) or (len(parts[0].text) == 1 and not before + after)
    if not (is_root or (flush and is_variable)):
        return None
    for order, part in enumerate(parts):
        part.order = order
    parts = with_fractions(parts, inner)
    main = max(parts, key=rank)
    whole = Fragment(
        _written(with_scripts(parts, main), is_root=is_root),
        [left - 0.7 * size * (is_root and not sign)],
        [right],
        main.baseline,
        size,
        direction=main.direction,
        colour=main.colour,
        maths=True,
        spaced=parts[0].spaced and not is_root,
        tall=main.tall,
        parts=parts,
    )
    found = [*fragments[:start], *before, whole, *after, *fragments[end:]]
    return _without_sign(found, sign, whole) if sign in found else found


def _ends_in_root(fragment: Fragment, bar: Box) -> bool:
    return fragment.text.endswith("√") and abs(fragment.x1 - bar[0]) < 0.2 * fragment.size


def _is_hook(curve: Box, bar: Box) -> bool:
    left, top, right, bottom = curve
    return abs(right - bar[0]) < 2 and abs(top - bar[1]) < 1.5 and bottom - top > max(5, right - left)


def _may_be_overline(near: Sequence[Fragment], bar: Box) -> bool:
    """Nothing stands on it, as on an underline or the bar of a fraction."""
    left, y, right, _ = bar
    return right - left < _LONGEST_OVERLINE * near[0].size and not any(
        -0.1 < (y - each.baseline) / each.size < (0.9 if left - 1 < each.x0 < each.x1 < right + 1 else 0.3)
        for each in near
        if each.x1 > left + 1
    )


def _under(fragment: Fragment, bar: Box) -> list[int]:
    """The indices of its letters that the bar reaches over. What is already joined goes whole."""
    places = enumerate(zip(fragment.lefts, fragment.rights, strict=True))
    found = [index for index, (left, right) in places if bar[0] < (left + right) / 2 < bar[2]]
    if fragment.parts:
        return [0, len(fragment.text) - 1] if found else []
    return [index for index in found if fragment.text[index] != " "]


def _end(fragments: Sequence[Fragment], start: int, bar: Box, inner: Sequence[Box]) -> int:
    end, size = start + 1, fragments[start].size
    for each in fragments[end:]:
        last, drop = fragments[end - 1], each.baseline - fragments[start].baseline
        divided = any(rule[1] < each.baseline < rule[1] + 1.5 * size for rule in inner)
        goes_on = last.x1 < bar[2] + 0.2 * size and each.baseline > bar[1] and (drop < 0.9 * size or divided)
        if not goes_on or _under(each, bar)[:1] != [0]:
            break
        end += 1
    return end


def _cut_out(touched: list[Fragment], bar: Box) -> tuple[list[Fragment], list[Fragment], list[Fragment]]:
    """What stands before the bar, under it and after it."""
    sides: tuple[list[Fragment], list[Fragment], list[Fragment]] = [], [], []
    for each in touched:
        letters = _under(each, bar)
        pieces = [None, each, None] if each.parts else each.split(letters[0], letters[-1] + 1)
        for side, piece in zip(sides, pieces, strict=True):
            side.extend([piece] if piece else [])
    return sides


def _written(text: str, *, is_root: bool) -> str:
    if is_root:
        return f"√{text}" if re.fullmatch(r"\w|\d+", text) else f"√({text})"
    return f"{text}\u0304" if len(text) == 1 else f"overline({text})"


def _without_sign(fragments: list[Fragment], sign: Fragment, root: Fragment) -> list[Fragment]:
    rest, own = sign.split(len(sign.text) - 1)
    assert own
    root.x0, root.lefts, root.spaced = own.x0, [own.x0], own.spaced
    return [kept for each in fragments if (kept := rest if each is sign else each)]
