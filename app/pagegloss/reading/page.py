"""What workers find on a page. Coordinates are points from the top left of the upright, cropped page."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from pagegloss.models.pages import Area, LeftOut, Word
from pagegloss.models.scans import OcrLayer
from pagegloss.writing_systems import UNSPACED, WIDE_SIGNS

Box = tuple[float, float, float, float]

CJK = UNSPACED + WIDE_SIGNS
CJK_CHAR = re.compile(f"[{CJK}]")
RTL_CHAR = re.compile("[\u0590-\u08ff]")
EQUATION_NUMBER = re.compile(r"\(\d+(\.\d+)*[a-z]?\)")
UNKNOWN = "\ufffd"
SLANTED = 45  # the turn of text that is neither level nor upright
_STEPS = 10_000  # in an area's sides, so that they are short to store
_TOKEN = re.compile(rf"[^\W_{CJK}]+|\S")
# Chinese and Japanese have no spaces to go by, so each character has a box of its own.
WORD = re.compile(rf"[{CJK}]|[^\s{CJK}]+")


@dataclass(frozen=True, slots=True)
class Run:
    """Text on one line with no wide gap in it. Its box spans the line's main type, without scripts."""

    text: str
    x0: float
    y0: float
    x1: float
    y1: float
    size: float
    order: int = 0  # its place in the order of drawing
    turn: int = 0  # degrees clockwise: 90 is vertical writing
    mono: bool = False
    misnamed: tuple[int, ...] = ()  # the places in `text` of letters that are drawn as other letters
    words: tuple[Word, ...] = field(default=(), compare=False)  # if empty, `words_of` estimates them

    @property
    def box(self) -> Box:
        return self.x0, self.y0, self.x1, self.y1

    @property
    def middle(self) -> float:
        return (self.y0 + self.y1) / 2

    def at(self, box: Box) -> Self:
        return replace(self, x0=box[0], y0=box[1], x1=box[2], y1=box[3])


@dataclass(frozen=True)
class PageText:
    number: int
    width: float
    height: float
    runs: tuple[Run, ...]
    turn: int = 0  # how far clockwise the displayed page is from upright
    rules: tuple[Box, ...] = ()  # thin horizontal lines
    doubtful: tuple[Run, ...] = ()  # samples of text that may not be what the page shows
    formulas: bool = False  # there is maths that a line of text cannot hold
    unwritten: tuple[Box, ...] = ()  # brackets, signs and frames whose meaning the text does not keep
    unread: tuple[Box, ...] = ()  # lines with a sign that its font does not name
    plain: bool = False  # it draws nothing but text and rules
    over_picture: bool = False  # the text is an unseen layer over a picture of the words
    left_out: tuple[LeftOut, ...] = ()

    def only(self, runs: Iterable[Run]) -> Self:
        return replace(self, runs=tuple(runs))

    def upright(self, box: Box, direction: int = 0) -> Box:
        """From the frame in which text of this direction reads left to right. With 0, the displayed page."""
        if (turn := (self.turn - (0 if direction == SLANTED else direction)) % 360) % 180:
            return turned_back(box, turn, self.height, self.width)
        return turned_back(box, turn, self.width, self.height)

    def area(self, box: Box) -> Area:
        """Where a box of the upright page lies on the displayed one."""
        across, down = _STEPS / self.width, _STEPS / self.height
        steps = int(box[0] * across), int(box[1] * down), int(box[2] * across), int(box[3] * down)
        left, top, right, bottom = (
            turned_back(steps, -self.turn % 360, _STEPS, _STEPS) if self.turn else steps
        )
        if left < 0 or top < 0 or right > _STEPS or bottom > _STEPS:
            left, top, right, bottom = (min(max(side, 0), _STEPS) for side in (left, top, right, bottom))
        return left / _STEPS, top / _STEPS, right / _STEPS, bottom / _STEPS


@dataclass(frozen=True)
class Page:
    """A page's text, with its header, footer and line numbers set apart, each with the reason."""

    body: PageText
    margins: dict[Run, str]

    @property
    def boxes(self) -> list[Box]:
        return [run.box for run in (*self.body.runs, *self.margins)]

    def without(self, found: dict[Run, str]) -> "Page":
        body = self.body.only(run for run in self.body.runs if run not in found) if found else self.body
        return Page(body, self.margins | found)


@dataclass(frozen=True)
class Scan:
    """A page after OCR has read it, or has checked its text layer."""

    page: PageText  # all the text to use, typed or recognised
    by_ocr: bool = False
    unread: tuple[Area, ...] = ()  # writing that nobody could read
    left_out: tuple[LeftOut, ...] = ()
    ocr: OcrLayer | None = None


@dataclass(frozen=True)
class Ink:
    """What a page shows beside its text."""

    marked: bool = False  # anything larger than a speck
    lettering: float = 0.0  # roughly how many letters are drawn and not typed, a title counting more
    figure: float = 0.0  # the share of the page that figures take
    figures: tuple[Box, ...] = ()
    scanned: bool = False  # the text layer lies over a picture of the words
    logos: tuple[Box, ...] = ()

    @property
    def shows_something(self) -> bool:
        return self.figure > 0 or self.lettering >= 4


@dataclass(frozen=True)
class Theme:
    """The outlines that a document's pages share, one bit a pixel."""

    size: tuple[int, ...]
    bits: bytes
    logos: tuple[tuple[slice, slice], ...]  # the small drawings among them


def length(text: str) -> float:
    """In Latin letters: a Chinese character says about as much as two and a half."""
    return len(text) if text.isascii() else len(text) + 1.5 * len(CJK_CHAR.findall(text))


def amount(runs: Iterable[Run]) -> float:
    return length("".join(run.text for run in runs))


def usual_size(runs: Iterable[Run]) -> float:
    letters: Counter[float] = Counter()
    for run in runs:
        letters[round(run.size, 1)] += len(run.text)
    return max(letters, key=letters.__getitem__, default=0.0)


def words_of(run: Run, page: PageText) -> Iterator[Word]:
    """Shares out the run's box among its words by their length."""
    total = length(run.text) or 1
    for match in WORD.finditer(run.text):
        start, end = (length(run.text[:index]) / total for index in match.span())
        left, top, right, bottom = turned_back((start, 0, end, 1), -run.turn % 360, 1, 1)
        width, height = run.x1 - run.x0, run.y1 - run.y0
        box = run.x0 + left * width, run.y0 + top * height, run.x0 + right * width, run.y0 + bottom * height
        yield Word(match[0], page.area(box))


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(text)


def is_rtl(text: str) -> bool:
    return 2 * len(RTL_CHAR.findall(text)) > sum(map(str.isalpha, text)) if RTL_CHAR.search(text) else False


def bounds(boxes: Iterable[Box]) -> Box:
    left, top, right, bottom = zip(*boxes, strict=True)
    return min(left), min(top), max(right), max(bottom)


def turned_back(box: Box, turn: int, width: float, height: float) -> Box:
    """Where `box` lies once its page, `width` by `height`, is turned anticlockwise by `turn` degrees."""
    x0, y0, x1, y1 = box
    if turn == 90:
        return y0, width - x1, y1, width - x0
    if turn == 180:
        return width - x1, height - y1, width - x0, height - y0
    if turn == 270:
        return height - y1, x0, height - y0, x1
    return box


def rows(runs: Sequence[Run]) -> list[list[Run]]:
    """Runs that stand on the same line, top to bottom and left to right."""
    found: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: run.middle):
        if found and run.middle - found[-1][0].middle < 0.5 * max(run.size, found[-1][0].size):
            found[-1].append(run)
        else:
            found.append([run])
    return [sorted(row, key=lambda run: run.x0) for row in found]
