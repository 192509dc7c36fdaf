"""Fractions as one line of text, and whether a page has maths that such a line would not do justice."""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from pagegloss.reading.fragments import VECTOR, Fragment
from pagegloss.reading.page import CJK, EQUATION_NUMBER, Box, length
from pagegloss.reading.runs import Line, rank, with_scripts

_MAX_FRACTION_PARTS = 60
_MAX_FORMULAS = 400  # more are the markers of a plot
_STRAY_SIGNS = 6
_RELATION = re.compile("[=<>≤≥≠≈≡∝∼⪯⪰≺≻←→⇒⟹⇔↦∈⊂⊆]")
_VARIABLE = re.compile(r"(?<![^\W\d_])(?:[A-Za-zΑ-ωµ]|[A-Z][A-Za-z])(?![^\W\d_])")
_BESIDE_VARIABLE = re.compile(rf"^{_RELATION.pattern}|\w\($")
_WORDS = re.compile(r"[^\W\d_]{3}|\b(If|In|It|Is|An|As|At|On|Of|To|We|No|So|By|Or)\b")
# A maths font that stretches a bracket says nothing of its height, but the bracket stands open on its line.
_EMPTY_BRACKET = re.compile(r"(^|[=+−] ?)[(\[{]$|[=+] ?[(\[] +[)\]]")
_PRODUCT = re.compile(r"\d+[^\d.^_%]|[^\W\dd]{2}$")  # "1/2a" would be read as half of a
_OPERATOR = re.compile("[∑∏∫∮⋃⋂⋮⋱]")
_PROSE = re.compile(
    rf"\b(?!trace|exp|log|max|min|arg|sin|cos|tan|lim|sup|inf|det)[^\W\d_{CJK}]{{3,}}|[{CJK}]"
)


def with_fractions(fragments: list[Fragment], rules: Sequence[Box]) -> list[Fragment]:
    """Replaces what stands centred above and below a short rule by one fragment."""
    by_height = sorted(fragments, key=lambda fragment: fragment.baseline)
    heights = [fragment.baseline for fragment in by_height]
    reach = 2 * max((fragment.size for fragment in fragments), default=0)
    current = {fragment.order: fragment for fragment in fragments}
    alike = Counter((round(rule[0]), round(rule[2])) for rule in rules)
    for left, top, right, bottom in sorted(rules, key=lambda rule: rule[2] - rule[0]):
        if right - left > 3 * reach and alike[round(left), round(right)] > 2:  # a table, or ruled paper
            continue
        y = (top + bottom) / 2
        nearby = by_height[bisect_left(heights, y - reach) : bisect_left(heights, y + reach)]
        parts = [
            part
            for part in (current.get(near.order) for near in nearby)
            if part and left - 1 < part.x0 and part.x1 < right + 1 and part.text
            if -1.35 * part.size < part.baseline - y < 1.4 * max(part.size, min(reach / 2, 1.4 * part.size))
        ]
        parts = _drawn_together(sorted(parts, key=lambda part: part.order), current, y)
        if 2 <= len(parts) <= _MAX_FRACTION_PARTS and (fraction := _fraction(parts, left, right, y)):
            for part in parts:
                del current[part.order]
            current[fraction.order] = fraction
    return sorted(current.values(), key=lambda fragment: fragment.order)


def _drawn_together(parts: list[Fragment], current: dict[int, Fragment], y: float) -> list[Fragment]:
    """The lines above and below a fraction may reach close to it, but other text is drawn between."""
    groups: list[list[Fragment]] = []
    for part in parts:
        if not groups or any(order in current for order in range(groups[-1][-1].order + 1, part.order)):
            groups.append([])
        groups[-1].append(part)
    return next((group for group in groups if len({part.baseline < y for part in group}) == 2), [])


def _fraction(parts: list[Fragment], left: float, right: float, y: float) -> Fragment | None:
    size = max(part.size for part in parts)
    halves = [part for part in parts if part.baseline < y], [part for part in parts if part.baseline >= y]
    slack = [(min(p.x0 for p in half) - left, right - max(p.x1 for p in half)) for half in halves]
    if any(abs(before - after) > 0.6 * size for before, after in slack) or min(map(sum, slack)) > 0.7 * size:
        return None
    is_small = right - left < 2 * size and min(half[0].size for half in halves) == size
    if y - max(halves[0], key=rank).baseline < (0.1 if is_small else 0.2) * size:  # an underline
        return None
    texts = [with_scripts(half, max(half, key=rank)) for half in halves]
    above, below = (f"({half})" if re.search(r"[-−+/ ,·×]", half) else half for half in texts)
    text = f"{above}/({below})" if _PRODUCT.match(below) else f"{above}/{below}"
    return Fragment(
        text,
        [left],
        [right],
        y + 0.25 * size,
        size,
        order=parts[0].order,
        colour=parts[0].colour,
        spaced=True,
        tall=True,
        parts=parts,
    )


def mark_vectors(fragments: Sequence[Fragment]) -> None:
    """Writes the bold variables of a formula in Unicode's bold letters."""
    for index, fragment in enumerate(fragments):
        if not fragment.bold or fragment.mono or _WORDS.search(fragment.text):
            continue
        beside = [
            other
            for other in fragments[max(0, index - 2) : index + 3]
            if abs(other.baseline - fragment.baseline) < 0.6 * fragment.size
            and max(other.x0 - fragment.x1, fragment.x0 - other.x1) < 1.5 * fragment.size
        ]
        in_formula = any(other.maths or _BESIDE_VARIABLE.search(other.text) for other in beside)
        in_word = any(
            _WORDS.match(other.text) and (other.bold or abs(other.x0 - fragment.x1) < 0.1 * fragment.size)
            for other in beside
        )
        if in_formula and not in_word:
            fragment.text = _VARIABLE.sub(lambda match: "".join(map(_bold, match[0])), fragment.text)


def _bold(letter: str) -> str:
    name = re.sub("^(LATIN|GREEK) | LETTER", "", unicodedata.name(unicodedata.normalize("NFKC", letter), ""))
    with suppress(KeyError):
        return unicodedata.lookup(f"MATHEMATICAL BOLD {name}")
    return letter


def has_formulas(lines: Sequence[Sequence[Fragment]]) -> bool:
    """Anything stacked, a formula with a line or a number of its own, or a bold vector."""
    numbered = any(
        len(number) == 1 and EQUATION_NUMBER.fullmatch(number[0].text) and any(each.maths for each in line)
        for line, number in pairwise(lines)
    )
    return numbered or any(_is_formula(line) for line in lines if not all(each.mono for each in line))


def _is_formula(line: Sequence[Fragment]) -> bool:
    text = " ".join(fragment.text for fragment in line)
    if any(fragment.tall or fragment.parts for fragment in line) or is_stacked(line):
        return True
    if _OPERATOR.search(text) or VECTOR.search(text):
        return True
    if not _RELATION.search(text):
        return False
    prose = length("".join(_PROSE.findall(text)))
    scripted = any(fragment.size < 0.85 * line[0].size for fragment in line)
    typeset = scripted or any(fragment.maths for fragment in line)
    return typeset and prose < 0.2 * length(text) and len(text.replace(" ", "")) >= 4


def strays(lines: Sequence[Line]) -> Iterator[Line]:
    """A few signs just over or under a formula with no place in its text, such as an arrow's label."""
    formulas = [line for line in lines if any(each.maths for each in line)]
    hosts = [(max(line, key=rank), min(f.x0 for f in line), max(f.x1 for f in line)) for line in formulas]
    for line in formulas if len(formulas) <= _MAX_FORMULAS else ():
        if sum(len(each.text) for each in line) <= _STRAY_SIGNS and any(
            left < line[0].x0
            and line[-1].x1 < right
            and 0.3 < abs(line[0].baseline - main.baseline) / main.size < 0.9
            for main, left, right in hosts
        ):
            yield line


def is_stacked(line: Sequence[Fragment]) -> bool:
    """Whether it has a bracket around several lines, whose rows and columns the text does not keep."""
    if any(fragment.bracket and not fragment.text for fragment in line):
        return True
    return line[-1].maths and bool(_EMPTY_BRACKET.search(" ".join(fragment.text for fragment in line)))
