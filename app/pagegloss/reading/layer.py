"""A page's text layer as runs, with the page turned so that most of it is upright."""

import gc
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import Any

import pymupdf

from pagegloss.models.pages import LeftOut
from pagegloss.reading import (
    cells,
    glyphs,
    hidden,
    marks,
    maths,
    matrices,
    misnamed,
    script_glyphs,
    symbols,
    typography,
)
from pagegloss.reading.access import PdfFile
from pagegloss.reading.bars import with_bars
from pagegloss.reading.document import drawing, open_pdf, refuse_if_damaged
from pagegloss.reading.fonts import type3_names
from pagegloss.reading.forms import with_fields
from pagegloss.reading.fragments import Fragment, fragments_of, page_turn
from pagegloss.reading.garbled import doubtful
from pagegloss.reading.page import (
    SLANTED,
    UNKNOWN,
    Box,
    PageText,
    Run,
    is_rtl,
    turned_back,
)
from pagegloss.reading.painting import Painting
from pagegloss.reading.runs import Line, lines_of, run_of
from pagegloss.reading.ticks import with_ticks

_FLAGS = pymupdf.TEXT_CLIP | pymupdf.TEXT_COLLECT_VECTORS | pymupdf.TEXT_USE_CID_FOR_UNKNOWN_UNICODE
_TEXT, _VECTOR = pymupdf.mupdf.FZ_STEXT_BLOCK_TEXT, pymupdf.mupdf.FZ_STEXT_BLOCK_VECTOR
_LEADER = re.compile(r"(?: ?\.){6,} ?")  # the dots in a table of contents
_MAX_RULES = 1000  # more than this are a drawing
_MAX_WHITE_FILLS = 100
_WHITE, _PALE = 0xFFFFFF, 200

# MuPDF gives a dictionary for every letter. Collecting after each 700 would take a fifth of a page's time.
gc.set_threshold(50_000)


@dataclass(frozen=True)
class Layer:
    """All but `page` stays in the worker."""

    page: PageText
    lines: dict[tuple[int, str], Line]  # by the order and the text of their runs
    vectors: list[dict[str, Any]]
    links: list[Box]


def read(file: PdfFile, number: int) -> PageText:
    return layer_of(file, number).page


@lru_cache(maxsize=16)
def layer_of(file: PdfFile, number: int) -> Layer:
    shown = drawing(file, number)
    width, height = shown.rect.width, shown.rect.height
    sheet = open_pdf(file)[number - 1]
    painting, links = Painting(shown), marks.links_of(sheet)
    # Only then does MuPDF tell of letters that are thickened by an outline, and it takes many times as long.
    flags = _FLAGS | (pymupdf.TEXT_COLLECT_STYLES if painting.has_outlined_text else 0)
    blocks = pymupdf.TextPage(shown.get_textpage(flags)).extractRAWDICT()["blocks"]
    if not blocks:
        refuse_if_damaged(file, number)
    vectors = [block for block in blocks if block["type"] == _VECTOR]
    drawn = [(line, block["number"]) for block in blocks if block["type"] == _TEXT for line in block["lines"]]
    turn = page_turn([line for line, _ in drawn])
    page = PageText(number, *((height, width) if turn % 180 else (width, height)), (), turn)
    names = type3_names({span["font"] for line, _ in drawn for span in line["spans"]}, open_pdf(file))
    fragments = [each for line, block in drawn for each in fragments_of(line, block, width, height, names)]

    wrong = misnamed.letters(file, number, fragments)
    script_glyphs.restore(fragments, shown)

    plain, over_picture = not painting.has_pictures and _is_plain(page, fragments, vectors), False
    left_out: dict[str, list[Fragment]] = defaultdict(list)
    if fragments and not plain:
        fragments, left_out["hidden"], over_picture = hidden.sort_out(
            file, number, turn, fragments, vectors, page.upright, page.height
        )
    left_out["watermark"] = typography.watermarks(fragments)
    lines: list[Line] = []
    curves = [
        (turned_back(each["bbox"], turn, width, height), each["color"]) for each in marks.curves_of(vectors)
    ]
    for direction in dict.fromkeys(fragment.direction for fragment in fragments):
        group = glyphs.mended(
            [f for f in fragments if f.direction == direction and f not in left_out["watermark"]]
        )
        left_out["ruby"] += (guides := typography.ruby(group))
        rules: Sequence[Box] = _rules(vectors, direction, width, height) if direction != SLANTED else ()
        group = [fragment for fragment in group if fragment not in guides]
        glyphs.restore_underscores(group, rules)
        group = glyphs.with_strikes(group, rules)
        maths.mark_vectors(group)
        if rules:
            group = cells.parted(
                group, [turned_back(v["bbox"], direction, width, height) for v in vectors], rules
            )
        group, rules = with_bars(group, rules, [box for box, _ in curves if direction == turn])
        for order, fragment in enumerate(
            group, max((each.order for line in lines for each in line), default=0) + 1
        ):
            fragment.order = order
        for fragment in (group := matrices.with_matrices(maths.with_fractions(group, rules))):
            fragment.direction = direction
        lines += lines_of(group)

    incomplete = [line for line, following in pairwise([*lines, []]) if symbols.settle(line, following)]
    runs = [_placed(line, page) for line in lines]
    level = [each for line in lines for each in line if each.direction == turn]
    doubts = doubtful(level, runs)
    runs = [_tidy(run) for run in runs]
    by_run = {(run.order, run.text): line for run, line in zip(runs, lines, strict=True)}
    runs = typography.with_drop_caps([run for run in runs if run.text])
    runs, replaced = with_fields(runs, open_pdf(file), number, turn)
    runs = with_ticks(sheet, page.only(runs), vectors)
    if wrong:
        leaves = {line[0].order: [leaf for each in line for leaf in each.leaves] for line in lines}
        runs = [
            replace(run, misnamed=misnamed.places(run.text, leaves.get(run.order, ()), wrong)) for run in runs
        ]
    not_chosen = [LeftOut(run.text, page.area(run.box), "form_field") for run in replaced]
    unwritten = (
        *(_placed(line, page).box for line in (*filter(maths.is_stacked, lines), *maths.strays(lines))),
        *marks.drawn_signs(level, curves),
        *marks.pointing_frames(sheet, page.only(runs), vectors, links),
    )
    page = replace(
        page,
        runs=tuple(runs),
        rules=_rules(vectors, turn, width, height) + _cell_sides(vectors, page),
        doubtful=doubts,
        formulas=maths.has_formulas(lines),
        unwritten=unwritten,
        unread=tuple(_placed(line, page).box for line in incomplete),
        left_out=(*_recorded(left_out, page), *not_chosen),
        plain=plain,
        over_picture=over_picture,
    )
    return Layer(page, by_run, vectors, links)


def _is_plain(page: PageText, fragments: list[Fragment], vectors: list[dict[str, Any]]) -> bool:
    """Dark text and level rules on white paper hide nothing and show nothing else, so need no picture."""
    if not fragments or any(
        f.alpha < 255 or f.size < 2 or min(f.colour.to_bytes(3)) > _PALE for f in fragments
    ):
        return False
    fills = [vector for vector in vectors if not _is_rule(page.upright(vector["bbox"]))]
    if len(fills) > _MAX_WHITE_FILLS or any(fill["color"] != _WHITE for fill in fills):
        return False
    boxes = [(each.block, page.upright(each.box, each.direction)) for each in fragments] if fills else []
    for fill in fills:
        left, top, right, bottom = page.upright(fill["bbox"])
        earlier = (box for block, box in boxes if block < fill["number"])
        if any(top < (box[1] + box[3]) / 2 < bottom and left < box[2] and box[0] < right for box in earlier):
            return False
    return True


def _is_rule(box: Box) -> bool:
    return box[3] - box[1] < 2.5 and box[2] - box[0] > 3


def _rules(vectors: list[dict[str, Any]], turn: int, width: float, height: float) -> tuple[Box, ...]:
    rules = tuple(filter(_is_rule, (turned_back(vector["bbox"], turn, width, height) for vector in vectors)))
    return rules if len(rules) <= _MAX_RULES else ()


def _cell_sides(vectors: list[dict[str, Any]], page: PageText) -> tuple[Box, ...]:
    """Some tables outline each cell instead of drawing rules."""
    boxes = [page.upright(vector["bbox"]) for vector in vectors if vector["isrect"] and vector["stroked"]]
    boxes = [box for box in boxes[:_MAX_RULES] if min(box[2] - box[0], box[3] - box[1]) > 5]
    starts = {(round(box[0] / 4) + shift, round(box[1])) for box in boxes for shift in (-1, 0, 1)}
    ends = {(round(box[2] / 4) + shift, round(box[1])) for box in boxes for shift in (-1, 0, 1)}
    return tuple(
        (left, y, right, y)
        for left, top, right, bottom in boxes
        if (round(right / 4), round(top)) in starts or (round(left / 4), round(top)) in ends
        for y in (top, bottom)
    )


def _placed(line: Line, page: PageText) -> Run:
    run, direction = run_of(line), line[0].direction
    if direction == page.turn:
        return run
    turn = SLANTED if direction == SLANTED else (direction - page.turn) % 360
    return replace(run.at(page.upright(run.box, direction)), turn=turn)


def _tidy(run: Run) -> Run:
    """An unknown sign before the text is a bullet. Unknown letters stay, for OCR to fill in."""
    text = run.text
    if UNKNOWN in text:
        # OCR cannot read Arabic or Hebrew, where such glyphs are mostly vowel marks.
        text = text.replace(UNKNOWN, "") if is_rtl(text) else re.sub(f"^{UNKNOWN}( |$)", "• ", text)
    if not run.mono and (". . ." in text or "....." in text):
        text = _LEADER.sub(" … ", text).strip()
    text = text.strip() if run.mono or "  " not in text else " ".join(text.split())
    return run if text == run.text else replace(run, text=text)


def _recorded(left_out: dict[str, list[Fragment]], page: PageText) -> Iterator[LeftOut]:
    for reason, fragments in left_out.items():
        for run in (_placed(line, page) for line in lines_of(fragments)):
            yield LeftOut(run.text, page.area(run.box), reason)
