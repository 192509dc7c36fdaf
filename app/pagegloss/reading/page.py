"""What workers find on a page. Coordinates are points from the top left of the upright, cropped page."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

Box = tuple[float, float, float, float]

CJK = "\u2e80-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef\U00020000-\U0003134f"
CJK_CHAR = re.compile(f"[{CJK}]")
RTL_CHAR = re.compile("[\u0590-\u08ff]")
UNKNOWN = "\ufffd"
_TOKEN = re.compile(rf"[^\W_{CJK}]+|\S")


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
    formulas: bool = False  # maths in two dimensions carries the page

    def only(self, runs: Iterable[Run]) -> Self:
        return replace(self, runs=tuple(runs))


@dataclass(frozen=True)
class Ink:
    """What a page shows beside its text."""

    marked: bool = False  # anything larger than a speck
    lettering: float = 0.0  # roughly how many letters are drawn and not typed, a title counting more
    figure: float = 0.0  # the share of the page that figures take
    scanned: bool = False  # the text layer lies over a picture of the words

    @property
    def shows_something(self) -> bool:
        return self.figure > 0 or self.lettering >= 4


@dataclass(frozen=True)
class Theme:
    """The outlines that a document's pages share, one bit a pixel."""

    size: tuple[int, ...]
    bits: bytes


def length(text: str) -> float:
    """In Latin letters: a Chinese character says about as much as two and a half."""
    return len(text) + 1.5 * len(CJK_CHAR.findall(text))


def amount(runs: Iterable[Run]) -> float:
    return length("".join(run.text for run in runs))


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
