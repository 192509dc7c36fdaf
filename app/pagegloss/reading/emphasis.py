"""Finds the words that are set differently from the rest: bold, slanted, coloured, underlined or shaded."""

import colorsys
import math
import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from pagegloss.models.emphasis import Emphasis
from pagegloss.reading.fragments import VECTOR, Fragment
from pagegloss.reading.page import CJK_CHAR, Box
from pagegloss.reading.runs import Line, in_reading_order

_HUES = {15: "red", 45: "orange", 70: "yellow", 165: "green", 195: "cyan", 255: "blue", 305: "purple"}
_HUES |= {340: "pink", 361: "red"}  # each name holds up to that many degrees
_WORD = re.compile(r"[^\W\d_]{2}")
_MARKER = re.compile(r"\d+\.(?= )|[\W_]")
_START = attrgetter("a")
_TINT = 40  # between the strongest and the weakest of red, green and blue; less is a grey
_DISTINCT = 70  # between two colours
_USUAL = 0.8  # a style that this share of the letters has is the page's own


class Paint(NamedTuple):
    """A line or a filled shape on the upright page."""

    middle: float  # its height, by which they sort
    box: Box
    colour: int
    stroked: bool


@dataclass(slots=True)
class _Piece:
    """Letters that look alike, without their spaces."""

    text: str
    fragment: Fragment
    in_code: bool
    linked: bool
    underlined: bool = False
    shade: int | None = None
    styles: tuple[str, ...] = ()


def emphasis_in(
    text: str,
    lines: Sequence[tuple[Line, bool]],
    title: Sequence[Line],
    paints: Sequence[Paint],
    links: Sequence[Box],
) -> tuple[Emphasis, ...]:
    """`lines` are those that `text` was written from, in its order, each with whether it is code.

    `paints` are sorted. The colour and underline of `links` say only that they are links.
    """
    by_line = [list(_pieces(line, in_code, paints, links)) for line, in_code in lines]
    # A title has a look of its own, and so has code.
    groups: dict[tuple[bool, bool], list[_Piece]] = {}
    for (line, in_code), pieces in zip(lines, by_line, strict=True):
        groups.setdefault((line in title, in_code), []).extend(pieces)
    for (_, in_code), pieces in groups.items():
        _contrast(pieces, in_code)
    pieces = [piece for pieces in by_line for piece in _bridged(pieces)]
    return tuple(_placed(text, pieces)) if any(piece.styles for piece in pieces) else ()


def _between(paints: Sequence[Paint], top: float, bottom: float) -> Sequence[Paint]:
    return paints[bisect(paints, (top,)) : bisect(paints, (bottom,))]


def _pieces(line: Line, in_code: bool, paints: Sequence[Paint], links: Sequence[Box]) -> Iterator[_Piece]:
    main = max(line, key=lambda fragment: fragment.size * len(fragment.text))
    level, size = main.baseline, main.size
    left, right = min(each.x0 for each in line), max(each.x1 for each in line)

    def fits(paint: Paint, slack: float) -> bool:
        return left - slack * size < paint.box[0] and paint.box[2] < right + slack * size

    underlines = [
        paint.box
        for paint in _between(paints, level, level + 0.3 * size)
        if paint.box[3] - paint.box[1] < 0.25 * size and fits(paint, 0.35)
    ]
    shades = [
        paint
        for paint in _between(paints, level - 1.3 * size, level + 0.7 * size)
        if not paint.stroked
        if paint.box[1] < level - 0.3 * size and level - 0.1 * size < paint.box[3] < paint.box[1] + 3 * size
        if _is_shade(paint.colour, main, hugs=fits(paint, 0.5) and paint.box[3] - paint.box[1] < 1.6 * size)
    ]
    links = [box for box in links if box[1] < level - 0.3 * size < box[3]]

    def look(letter: str, start: float, end: float) -> tuple[bool, bool, int | None]:
        # An underline may give way to a letter's tail.
        x, reach = (start + end) / 2, 0.6 * size * (letter in "gjpqy")
        return (
            any(box[0] < x < box[2] for box in links),
            any(box[0] - reach < x < box[2] + reach for box in underlines),
            next((paint.colour for paint in shades if paint.box[0] < x < paint.box[2]), None),
        )

    for fragment in in_reading_order(line):
        is_near_link = any(box[0] < fragment.x1 and fragment.x0 < box[2] for box in links)
        if not (underlines or shades or (is_near_link and fragment.colour)):
            yield _Piece("".join(fragment.text.split()), fragment, in_code, linked=False)
        elif fragment.parts:
            yield _Piece(
                "".join(fragment.text.split()), fragment, in_code, *look("?", fragment.x0, fragment.x1)
            )
        else:
            letters = zip(fragment.text, fragment.lefts, fragment.rights, strict=False)
            for seen, same in groupby(letters, lambda letter: look(*letter)):
                yield _Piece("".join(letter.strip() for letter, _, _ in same), fragment, in_code, *seen)


def _is_shade(colour: int, text: Fragment, *, hugs: bool) -> bool:
    """Grey rows and bars under white words are a table's or a theme's, and grey is usual behind code."""
    if _colour_name(colour) == "grey":
        return hugs and not text.mono and max(colour.to_bytes(3)) < 225
    return _colour_name(colour) not in ("white", "black") and (hugs or _colour_name(text.colour) != "white")


@lru_cache(maxsize=256)
def _colour_name(colour: int) -> str:
    rgb = colour.to_bytes(3)
    if max(rgb) - min(rgb) < _TINT:
        return "black" if max(rgb) < 110 else "grey" if max(rgb) < 225 else "white"
    degrees = 360 * colorsys.rgb_to_hsv(*rgb)[0]
    name = next(name for end, name in _HUES.items() if degrees < end)
    return "brown" if name == "orange" and max(rgb) < 170 else name


def _contrast(pieces: Sequence[_Piece], in_code: bool) -> None:
    """Gives each piece the styles in which it differs from most of the others."""
    letters: Counter[tuple[str, object]] = Counter()
    colours: Counter[int] = Counter()
    for piece in pieces:
        fragment, size = piece.fragment, len(piece.text)
        # Chinese and Latin letters of one sentence often differ in weight.
        wide = bool(CJK_CHAR.match(piece.text))
        for style in ("any", *_faces(piece)):
            letters[style, wide] += size
        letters["shade", piece.shade] += size
        colours[fragment.colour] += size * (
            1 if _colour_name(fragment.colour) not in ("black", "white") else 4
        )
    usual, total = max(colours, key=colours.__getitem__), sum(len(piece.text) for piece in pieces)
    for piece in pieces:
        wide = bool(CJK_CHAR.match(piece.text))
        styles = [face for face in _faces(piece) if letters[face, wide] < _USUAL * letters["any", wide]]
        piece.styles = (*styles, *_colour_beside(usual, piece))
    # Code in several styles is only coloured by its syntax.
    if in_code and len({piece.styles for piece in pieces if piece.styles}) > 1:
        for piece in pieces:
            piece.styles = ()
    for piece in pieces:
        if piece.underlined and not piece.linked:
            piece.styles += ("underline",)
        if piece.shade is not None and letters["shade", piece.shade] < _USUAL * total:
            piece.styles += (f"{_colour_name(piece.shade)}-highlight",)


def _faces(piece: _Piece) -> Iterator[str]:
    """A variable is slanted as a matter of course, and a bold one is written in bold letters already."""
    fragment = piece.fragment
    if fragment.heavy and not VECTOR.search(piece.text) and any(map(str.isalnum, piece.text)):
        yield "bold"
    if fragment.italic and not fragment.maths and _has_word(fragment.text):
        yield "italic"


def _has_word(text: str) -> bool:
    return bool(CJK_CHAR.search(text)) or bool(_WORD.search(text))


def _colour_beside(usual: int, piece: _Piece) -> tuple[str, ...]:
    fragment = piece.fragment
    name = "grey" if fragment.alpha < 160 else _colour_name(fragment.colour)
    if fragment.alpha >= 160 and math.dist(fragment.colour.to_bytes(3), usual.to_bytes(3)) < _DISTINCT:
        return ()
    # Black and white only suit their backgrounds.
    is_plain = name == "white" or (
        name == "black" and (piece.in_code or _colour_name(usual) in ("black", "white"))
    )
    return () if is_plain or not fragment.alpha or (piece.linked and name != "grey") else (name,)


def _bridged(pieces: list[_Piece]) -> list[_Piece]:
    """Symbols and figures within slanted words do not end them."""
    if any(piece.styles == ("italic",) for piece in pieces):
        worded = [at for at, piece in enumerate(pieces) if _has_word(piece.text) and not piece.fragment.maths]
        for before, after in pairwise(worded):
            if pieces[before].styles == pieces[after].styles == ("italic",):
                for piece in pieces[before + 1 : after]:
                    piece.styles = piece.styles or ("italic",)
    return pieces


def _placed(text: str, pieces: Sequence[_Piece]) -> Iterator[Emphasis]:
    """The text has the pieces' letters in their order, and a few signs more or fewer."""
    places = [index for index, letter in enumerate(text) if not letter.isspace()]
    drawn, written = "".join(piece.text for piece in pieces), "".join(text.split())
    shared = Levenshtein.opcodes(drawn, written, score_hint=64).as_matching_blocks()
    start = 0
    for (styles, in_code), same in groupby(pieces, lambda piece: (piece.styles, piece.in_code)):
        end = start + sum(len(piece.text) for piece in same)
        if styles:
            blocks = shared[max(0, bisect(shared, start, key=_START) - 1) : bisect(shared, end, key=_START)]
            found = [
                places[block.b + at - block.a]
                for block in blocks
                for at in range(max(start, block.a), min(end, block.a + block.size))
            ]
            yield from (Emphasis(*span, styles, in_code) for span in _spans(text, found))
        start = end


def _spans(text: str, places: list[int]) -> Iterator[tuple[int, int]]:
    """Cut at the ends of lines and cells."""
    spans: list[list[int]] = []
    for place in places:
        if not spans or {"\n", "|"}.intersection(text[spans[-1][1] : place]):
            spans.append([place, place])
        spans[-1][1] = place + 1
    for start, end in spans:
        while text[end : end + 1] == "}" and text.count("{", start, end) > text.count("}", start, end):
            end += 1
        if not _is_marker(text, start, end):
            yield start, end


def _is_marker(text: str, start: int, end: int) -> bool:
    """Themes colour a list's bullets and numbers."""
    before = text[text.rfind("\n", 0, start) + 1 : start]
    marker = _MARKER.match(text, start)
    return not before.strip() and marker is not None and end <= marker.end()
