"""MuPDF's characters as fragments: pieces of one line in one font, with the place of every letter."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any, Self

import pymupdf

from pagegloss.reading.fonts import SYMBOL_FONT, face_of, kind_of, without_subset
from pagegloss.reading.office_fonts import decoded
from pagegloss.reading.page import CJK_CHAR, SLANTED, UNKNOWN, Box, turned_back

Line = dict[str, Any]

ASCENT, DESCENT = 0.72, 0.2
_LETTER, _BOX = itemgetter("c"), itemgetter("bbox")
_UNMAPPED = pymupdf.mupdf.FZ_STEXT_UNICODE_IS_CID
_DOUBLED = pymupdf.mupdf.FZ_STEXT_BOLD
_OUTLINED = pymupdf.mupdf.FZ_STEXT_FILLED | pymupdf.mupdf.FZ_STEXT_STROKED
# TeX's extension font seldom names its glyphs, but they always have these codes.
_EXTENSION_CODES = {"∑": "PX", "∏": "QY", "∫": "RZ", "⋃": "S[", "⋂": "T\\", "√": "pqrs", "(": "\0\x10\x12"}
_EXTENSION_CODES |= {")": "\x01\x11\x13!", "[": '\x02\x14"h', "]": "\x03\x15#i", "{": "\x08\x1a(n"}
_EXTENSION = {code: sign for sign, codes in _EXTENSION_CODES.items() for code in codes}
# Brackets around several lines, and the pieces of larger ones: the sign, and its height in ems.
_EXTENSION_BRACKETS = {
    code: (sign.strip(), height)
    for codes, signs, height in (
        ("\x12\x13\x14\x15\x1a\x1b", "()[]{}", 2.4),
        (' !"#()', "()[]{}", 3.0),
        ("012345@A<=", "()[][](){}", 1.8),
        ("89:;", "{}{}", 0.9),
        ("67BC>", "[]() ", 0.6),
    )
    for code, sign in zip(codes, signs, strict=True)
}
_PIECES = dict(zip(map(chr, range(0x239B, 0x23AE)), "((()))[[[]]]{{{ }}}", strict=True))
_PIECES |= dict(zip(map(chr, range(0xF8EB, 0xF8FF)), "((([[[{{{  )))]]]}}}", strict=True))
# Ligatures, presentation forms, radicals that stand in for Chinese characters, and mathematical alphabets.
_COMPATIBLE = re.compile("[\u2f00-\u2fdf\uf900-\ufdff\ufe70-\ufefc\U0001d400-\U0001d7ff\u210e\xa0]")
_MATHS_LETTER = re.compile("[\U0001d400-\U0001d7ff]")
_BOLD = "\U0001d400-\U0001d433\U0001d468-\U0001d49b\U0001d6a8-\U0001d6e1\U0001d71c-\U0001d755"
# These stay bold, which is all that tells a vector from a number. More in a row are a word.
VECTOR = re.compile(f"(?<![{_BOLD}])[{_BOLD}]{{1,3}}(?![{_BOLD}])")
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff\ue000-\uf8ff\ufffe\uffff\U000f0000-\U0010ffff]")
_RESPELT = {"\xad": "-", "\t": " ", "\u200b": "", "\u200e": "", "\u200f": "", "\ufeff": ""}
_ODD = re.compile(f"{_COMPATIBLE.pattern}|{_UNPRINTABLE.pattern}|[{''.join([*_RESPELT, *_PIECES])}]")


@dataclass(slots=True, eq=False)
class Fragment:
    """Placed as if its line ran left to right. `lefts` and `rights` have one entry for each letter."""

    text: str
    lefts: list[float]
    rights: list[float]
    baseline: float
    size: float
    font: str = ""
    face: str = ""  # see `face_of`
    order: int = 0
    direction: int = 0  # degrees clockwise on the displayed page
    block: int = 0  # its place among all that the page draws
    colour: int = 0
    alpha: int = 255
    mono: bool = False
    bold: bool = False
    heavy: bool = False  # bold, or made to look so
    italic: bool = False
    maths: bool = False
    spaced: bool = False  # white space comes before it
    typed_spaces: bool = False  # its spaces are in the file, and not MuPDF's guesses
    tall: bool = False  # a fraction, large operator or large bracket, which has no true baseline
    bracket: tuple[str, float, float] | None = None  # the sign, top and bottom of a large one or its piece
    struck: bool = False
    starts_cell: bool = False  # only a rule parts it from the text before it
    ends_cell: bool = False
    parts: Sequence["Fragment"] = ()  # what a fraction or a matrix was made from
    x0: float = 0.0
    x1: float = 0.0

    def __post_init__(self) -> None:
        self.x0, self.x1 = min(self.lefts), max(self.rights)

    @property
    def box(self) -> Box:
        return self.x0, self.baseline - ASCENT * self.size, self.x1, self.baseline + DESCENT * self.size

    @property
    def leaves(self) -> list["Fragment"]:
        """The fragments as they were drawn, if this one was put together from several."""
        return [leaf for part in self.parts for leaf in part.leaves] or [self]

    def box_of(self, start: int, end: int) -> Box:
        # Arabic and Hebrew run the other way.
        left, right = (
            min(self.lefts[start], self.lefts[end - 1]),
            max(self.rights[start], self.rights[end - 1]),
        )
        return left, self.baseline - ASCENT * self.size, right, self.baseline + DESCENT * self.size

    def split(self, *cuts: int) -> list[Self | None]:
        """The pieces between the cuts, without outer spaces. One that is only space is None."""
        pieces: list[Self | None] = []
        for start, end in pairwise((0, *cuts, len(self.text))):
            text = self.text[start:end].lstrip()
            start, end = end - len(text), end - len(text) + len(text.rstrip())
            spaced = self.text[start - 1].isspace() if start else self.spaced
            lefts, rights = self.lefts[start:end], self.rights[start:end]
            pieces.append(
                replace(self, text=text.rstrip(), lefts=lefts, rights=rights, spaced=spaced) if text else None
            )
        return pieces

    def respell(self, start: int, end: int, text: str) -> None:
        """The new letters all take the place of the old ones, or of the gap if there were none."""
        left, right = (self.lefts[start], self.rights[end - 1]) if end > start else (self.lefts[start],) * 2
        self.text = self.text[:start] + text + self.text[end:]
        self.lefts[start:end], self.rights[start:end] = [left] * len(text), [right] * len(text)


def page_turn(lines: Sequence[Line]) -> int:
    """Also marks vertical writing, which is upright although it runs down the page."""
    _mark_stacked(lines)
    letters: Counter[int] = Counter()
    for line in lines:
        if (direction := _direction(line)) != SLANTED:
            upright = (direction - 90) % 360 if line["wmode"] else direction
            letters[upright] += sum(len(span["chars"]) for span in line["spans"])
    return max(letters, key=lambda turn: letters[turn] * (1 if turn else 2), default=0)


def _direction(line: Line) -> int:
    angle = math.degrees(math.atan2(line["dir"][1], line["dir"][0]))
    nearest = round(angle / 90) * 90
    return nearest % 360 if abs(angle - nearest) < 10 else SLANTED


def _mark_stacked(lines: Sequence[Line]) -> None:
    """Some files write vertically by placing single horizontal characters one below another."""

    def below(upper: Line, lower: Line) -> bool:
        if any(len(line["spans"]) != 1 or len(line["spans"][0]["chars"]) != 1 for line in (upper, lower)):
            return False
        first, second = upper["spans"][0], lower["spans"][0]
        across, down = (second["origin"][axis] - first["origin"][axis] for axis in (0, 1))
        close = abs(across) < 0.7 * first["size"] and 0.3 * first["size"] < down < 1.35 * first["size"]
        return close and all(CJK_CHAR.match(span["chars"][0]["c"]) for span in (first, second))

    for three in zip(lines, lines[1:], lines[2:], strict=False):
        if below(three[0], three[1]) and below(three[1], three[2]):
            for line in three:
                line.update(dir=(0, 1), wmode=1)


def fragments_of(
    line: Line, block: int, width: float, height: float, names: Mapping[str, str]
) -> Iterator[Fragment]:
    """`names` are better ones for some of the fonts."""
    direction, spaced = _direction(line), False
    for span in _joined(line["spans"], names):
        for chars in _stretches(span, direction):
            text = "".join(map(_LETTER, chars))
            # In the extension font, the codes of white space are brackets.
            is_bracket = not chars[0]["synthetic"] and len(text) == 1 and span["char_flags"] & _UNMAPPED
            is_blank = text.isspace() and not (is_bracket and kind_of(span["font"]).extension)
            if is_blank or span["size"] <= 0 or not (span["alpha"] or text.strip(". ")):
                spaced = True
                continue
            start, end = len(text) - len(text.lstrip(" \xa0\u3000")), len(text.rstrip(" \xa0\u3000"))
            if start >= end:
                start, end = 0, len(text)
            fragment = _placed(
                span, chars[start:end], text[start:end], line["wmode"], direction, width, height
            )
            fragment.block, fragment.spaced = block, spaced or start > 0
            _spell(fragment, unmapped=bool(span["char_flags"] & _UNMAPPED))
            if fragment.text.strip() or fragment.bracket:
                yield fragment
            spaced = end < len(text)


def _joined(spans: list[dict[str, Any]], names: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    """MuPDF ends a span at each wide space that it adds."""
    for (face, *_), same in groupby(spans, _style):
        first, *others = same
        first["face"], first["font"] = face, names.get(first["font"]) or without_subset(first["font"])
        for other in others:
            first["chars"] += other["chars"]
        yield first


def _style(span: dict[str, Any]) -> tuple[Any, ...]:
    face = face_of(span["font"], wide=bool(CJK_CHAR.match(span["chars"][0]["c"])))
    return (
        face,
        span["size"],
        span["color"],
        span["alpha"],
        span["char_flags"] & (_UNMAPPED | _OUTLINED | _DOUBLED),
    )


def _stretches(span: dict[str, Any], direction: int) -> list[list[dict[str, Any]]]:
    """A span can hold both halves of a fraction, or a limit and what follows it."""
    chars, axis, step = span["chars"], 0 if direction % 180 else 1, 0.2 * span["size"]
    if kind_of(span["font"]).extension:
        return [[char] for char in chars]
    # Latin faces have true italics, which are a span of their own.
    may_lean = not direction and not chars[0]["c"].isascii()
    if direction == SLANTED or not (may_lean or len({char["origin"][axis] for char in chars}) > 1):
        return [chars]
    stretches = [chars[:1]]
    for last, char in pairwise(chars):
        leans_otherwise = may_lean and _is_sheared(char) != _is_sheared(last) and char["c"] != " "
        if abs(char["origin"][axis] - last["origin"][axis]) > step or leans_otherwise:
            stretches.append([])
        stretches[-1].append(char)
    return stretches


def _is_sheared(char: dict[str, Any]) -> bool:
    """A face that has no italics is slanted by force, and then its foot stands out to the left."""
    return bool(char["origin"][0] - char["bbox"][0] > 0.2)


def _placed(
    span: dict[str, Any],
    chars: list[dict[str, Any]],
    text: str,
    vertical: bool,
    direction: int,
    width: float,
    height: float,
) -> Fragment:
    boxes, font, size = list(map(_BOX, chars)), span["font"], span["size"]
    if direction:
        boxes = [turned_back(box, direction, width, height) for box in boxes]
    if vertical:
        baseline = (boxes[0][1] + boxes[0][3] + (ASCENT - DESCENT) * size) / 2
    else:
        baseline = turned_back(chars[0]["origin"] * 2, direction, width, height)[1]
    kind = kind_of(font, span["flags"])
    lefts, _, rights, _ = zip(*boxes, strict=True)
    thickened = span["char_flags"] & _OUTLINED == _OUTLINED or bool(span["char_flags"] & _DOUBLED)
    return Fragment(
        text,
        list(lefts),
        list(rights),
        baseline,
        size,
        font,
        span["face"],
        direction=direction,
        colour=span["color"],
        alpha=span["alpha"],
        mono=kind.mono and text.isascii(),
        bold=kind.bold,
        heavy=kind.heavy or thickened,
        italic=kind.italic or (not direction and _is_sheared(chars[0])),
        maths=kind.maths or bool(_MATHS_LETTER.search(text)),
        typed_spaces=" " in text and not chars[text.index(" ")]["synthetic"],
    )


def _spell(fragment: Fragment, *, unmapped: bool) -> None:
    """Replaces what a font's codes say by what a reader would type."""
    fragment.text = decoded(fragment.text, fragment.font) if not fragment.text.isascii() else fragment.text
    text, baseline, size = fragment.text, fragment.baseline, fragment.size
    if text in _PIECES:
        fragment.bracket = _PIECES[text].strip(), baseline - size, baseline + 0.3 * size
    if kind_of(fragment.font).extension:
        # Its glyphs hang from their baseline.
        fragment.tall, fragment.baseline = True, baseline + 0.9 * size
        if fragment.bracket:
            sign = fragment.bracket[0]
            fragment.bracket = (
                sign,
                baseline,
                baseline + (1.8 if sign in ("(", ")", "[", "]") else 0.9) * size,
            )
        elif text in _EXTENSION_BRACKETS:
            sign, height = _EXTENSION_BRACKETS[text]
            fragment.bracket = sign, baseline, baseline + height * size
        for index, code in reversed(list(enumerate(text))):
            fragment.respell(index, index + 1, _EXTENSION.get(code, "" if code.isascii() else code))
    elif unmapped:
        # The glyph's code stands in for its letter, which is right for some old fonts.
        # MuPDF also marks what follows such a glyph, so one in a line of words spoils only itself.
        if len(re.findall("[ -~]", text)) < 0.8 * len(text) or SYMBOL_FONT.search(fragment.font):
            fragment.text = re.sub(r"[^ ]", UNKNOWN, text)
        fragment.font += UNKNOWN
    if not (fragment.text.isascii() and fragment.text.isprintable()):
        vectors = {index for match in VECTOR.finditer(fragment.text) for index in range(*match.span())}
        for odd in reversed([odd for odd in _ODD.finditer(fragment.text) if odd.start() not in vectors]):
            plain = unicodedata.normalize("NFKC", odd[0]) if _COMPATIBLE.match(odd[0]) else UNKNOWN
            fragment.respell(*odd.span(), "" if odd[0] in _PIECES else _RESPELT.get(odd[0], plain))
