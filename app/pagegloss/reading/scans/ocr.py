"""Reads a page from its pixels, and decides what becomes of the text layer that it came with."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pagegloss.models.pages import Area, LeftOut, ReadMode
from pagegloss.models.scans import OcrLayer, OcrWord
from pagegloss.reading.access import PdfFile
from pagegloss.reading.ink import survey
from pagegloss.reading.page import WORD, Box, Ink, PageText, Run, Scan, amount, bounds, length, turned_back
from pagegloss.reading.pictures import EVERYWHERE
from pagegloss.reading.scans import checking, lacks_text, lines
from pagegloss.reading.scans.lines import Line
from pagegloss.reading.scans.networks import Quad
from pagegloss.reading.scans.placing import as_runs, box_of, on_display
from pagegloss.reading.scans.sheet import Sheet, sheet_of, turn_of
from pagegloss.reading.scans.smudges import smudged_rows

# In letters. Less unread writing than this is a stain, a logo or a stray sign.
_WORTH_SAYING, _WORTH_SAYING_IF_NOT_IN_LINES = 8, 60
_STAMP_LETTERS = 300
_MOST_MENDED = 0.25  # of a layer's letters; with more of them wrong, it is replaced
_ACCENTED = re.compile("[à-öø-ɏÀ-Ö]")


def read(file: PdfFile, page: PageText, ink: Ink, mode: ReadMode) -> Scan:
    hidden = set(page.runs) - set(checking.visible_runs(file, page)) if ink.scanned else set()
    samples = page.doubtful if len(hidden) < len(page.runs) or not hidden else ()
    afresh = mode == "ocr" or (bool(samples) and checking.is_garbled(file, page, samples))
    typed = Scan(page) if afresh else checking.mended(file, page, hidden)
    if afresh or sum(len(junk.text) for junk in typed.left_out) > _MOST_MENDED * amount(page.runs):
        return _from_pixels(file, page, hidden, samples, mode, afresh=True)
    if not hidden and not (mode == "auto" and lacks_text(typed.page, ink)):
        return typed
    scan = _from_pixels(file, typed.page, hidden, samples, mode, afresh=False)
    return Scan(
        scan.page,
        typed.by_ocr or scan.by_ocr,
        typed.unread + scan.unread,
        typed.left_out + scan.left_out,
        scan.ocr,
    )


def _from_pixels(
    file: PdfFile, page: PageText, hidden: set[Run], samples: Sequence[Run], mode: ReadMode, *, afresh: bool
) -> Scan:
    """Reads what is not typed or, `afresh`, all of it. `hidden` are the runs of an earlier OCR's layer."""
    visible = [run for run in page.runs if run not in hidden]
    typed = () if afresh else visible
    suspects = [run for run in page.runs if afresh or run in hidden]
    junk = _as_junk(page, suspects) if mode != "ocr" else ()
    if mode == "image" and afresh:
        return Scan(page.only(()), left_out=junk)

    sheet = sheet_of(file, page, () if afresh else [EVERYWHERE])
    sheet, quads, turn = _upright(sheet, may_turn=amount(typed) < _STAMP_LETTERS, sure=bool(typed))
    upright = _turned(page.only(typed), turn)
    quads = [quad for quad in quads if not _covered(box_of(quad / sheet.zoom), upright.runs)]
    seen = [lines.read(sheet.pixels, quad) for quad in quads]
    # OCR cannot check a script that it lacks, and there the layer is better than nothing.
    if mode != "ocr" and not (afresh and any(checking.is_beyond_ocr(run.text) for run in samples)):
        claimed = _turned(page.only(suspects), turn).runs
        foreign = amount(run for run in claimed if checking.is_beyond_ocr(run.text))
        if not afresh and 2 * foreign > amount(claimed):
            return Scan(page)
        seen = [_with_layer(line, claimed, sheet.zoom) for line in seen]
    legible, illegible = _sorted_out(seen)
    unread = _unread(file, upright, sheet, legible, illegible)
    if hidden and not afresh and checking.agrees(suspects, legible):
        return Scan(page, unread=unread)

    found = upright.only([*upright.runs, *as_runs(legible, upright, sheet.zoom)])
    replaces = bool(suspects) or afresh
    if not legible and not replaces:
        return Scan(page, unread=unread)
    layer = OcrLayer(
        tuple(on_display(line, upright, sheet.zoom) for line in legible),
        replaces,
        kept=tuple(page.area(run.box) for run in typed) if replaces else (),
        shows=afresh and bool(visible or samples),
    )
    return Scan(found, by_ocr=True, unread=unread, left_out=junk, ocr=layer)


def _as_junk(page: PageText, runs: Sequence[Run]) -> tuple[LeftOut, ...]:
    if not runs:
        return ()
    text = " ".join(run.text for run in runs)
    return (LeftOut(text, page.area(bounds(run.box for run in runs)), "junk_layer"),)


def _upright(sheet: Sheet, *, may_turn: bool, sure: bool) -> tuple[Sheet, list[Quad], int]:
    """With `sure`, typed text says which way is up, and only a page full of lines can overrule it."""
    quads = sheet.find_lines()
    turn = turn_of(sheet, quads) if may_turn and len(quads) > 10 * sure else 0
    if turn:
        # The network is much better at finding upright lines, so it looks again.
        sheet = sheet.turned_back(turn)
        quads = sheet.find_lines()
    return sheet, quads, turn


def _turned(page: PageText, turn: int) -> PageText:
    if not turn:
        return page
    runs = [
        replace(run.at(turned_back(run.box, turn, page.width, page.height)), turn=(run.turn - turn) % 360)
        for run in page.runs
    ]
    width, height = (page.height, page.width) if turn % 180 else (page.width, page.height)
    return replace(page.only(runs), width=width, height=height, turn=(page.turn + turn) % 360, rules=())


def _on_line(box: Box, runs: Sequence[Run]) -> list[Run]:
    return [run for run in runs if box[1] < run.middle < box[3] and run.x0 < box[2] and run.x1 > box[0]]


def _covered(box: Box, runs: Sequence[Run]) -> bool:
    overlap = sum(min(run.x1, box[2]) - max(run.x0, box[0]) for run in _on_line(box, runs))
    return overlap > 0.5 * (box[2] - box[0])


def _with_layer(line: Line, claimed: Sequence[Run], zoom: float) -> Line:
    """The layer's own text for this line, if it is in a script that OCR lacks."""
    box = box_of(line.quad / zoom)
    runs = [run for run in _on_line(box, claimed) if box[0] < (run.x0 + run.x1) / 2 < box[2]]
    text = " ".join(run.text for run in sorted(runs, key=lambda run: run.order))
    if (line.legible and not line.skipped) or not checking.is_beyond_ocr(text):
        return line
    words = [
        OcrWord(
            word[0] + " " * text[word.end() : word.end() + 1].isspace(),
            *(length(text[:index]) / length(text) for index in word.span()),
        )
        for word in WORD.finditer(text)
    ]
    return Line(line.quad, tuple(words), confidence=1.0, from_layer=True)


def _sorted_out(seen: Sequence[Line]) -> tuple[list[Line], list[Line]]:
    """On a page that is mostly illegible, a line that only just passes is junk too."""
    letters = sum(line.letters for line in seen)
    lost = sum(line.letters for line in seen if not line.legible)
    # Where a language has a few letters that the network lacks, each line passes by itself.
    skipped = sum(line.skipped for line in seen if line.legible)
    partly_known = any(line.partly_known for line in seen)
    poor = 2 * lost > letters or skipped > max(5, 0.06 * letters) or partly_known
    good = [
        line.legible
        and not (poor and (line.confidence < 0.95 or line.skipped))
        # The network names the nearest letter that it has, and is sure of it: ù for ừ.
        and not (partly_known and _ACCENTED.search(line.text))
        for line in seen
    ]
    return (
        [line for line, is_good in zip(seen, good, strict=True) if is_good],
        [line for line, is_good in zip(seen, good, strict=True) if not is_good],
    )


def _unread(
    file: PdfFile, page: PageText, sheet: Sheet, legible: Sequence[Line], illegible: Sequence[Line]
) -> tuple[Area, ...]:
    """Compares the ink with what was read: lines that were found in vain, and writing that was not found."""
    zoom, known = sheet.zoom, amount(page.runs) + sum(line.letters for line in legible)
    writing = [line for line in illegible if line.letters >= 4]
    if sum(line.letters for line in writing) >= _WORTH_SAYING:
        return tuple(page.area(box_of(line.quad / zoom)) for line in writing)
    boxes = [box_of(line.quad / zoom) for line in (*legible, *illegible)]
    if not page.runs and survey(file, page, boxes, None).lettering > max(
        _WORTH_SAYING_IF_NOT_IN_LINES, known
    ):
        return ((0.0, 0.0, 1.0, 1.0),)
    return tuple(map(page.area, smudged_rows(sheet, boxes)))
