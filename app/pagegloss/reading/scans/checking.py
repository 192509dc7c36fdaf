"""Whether a page's text layer says what the page shows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Indel, Levenshtein

from pagegloss.models.pages import LeftOut
from pagegloss.reading.access import PdfFile
from pagegloss.reading.page import UNKNOWN, Box, PageText, Run, Scan
from pagegloss.reading.pictures import EVERYWHERE, fit
from pagegloss.reading.scans import lines
from pagegloss.reading.scans.lines import Line
from pagegloss.reading.scans.networks import known_letters
from pagegloss.reading.scans.sheet import draw, usual_zoom
from pagegloss.writing_systems import UNSPACED

_TOKEN = re.compile(rf"[{UNSPACED}]|\d+|[^\W\d_{UNSPACED}]+")
_GLANCE_PIXELS, _GLANCE_SIDE = 1_000_000, 2000
# Shares of a page's words: those that OCR is sure of and the layer lacks, and those that only the layer has.
_MOST_MISSING, _MOST_UNCONFIRMED = 0.02, 0.1


def visible_runs(file: PdfFile, page: PageText) -> list[Run]:
    """Those that change the picture. An earlier OCR's are invisible, or lie under the scan."""
    zoom = fit(page.width, page.height, _GLANCE_PIXELS, _GLANCE_SIDE)
    changed = (draw(file, page, zoom) != draw(file, page, zoom, [EVERYWHERE])).any(axis=2)

    def shows(run: Run) -> bool:
        left, top, right, bottom = (max(int(side * zoom), 0) for side in run.box)
        under = changed[top : bottom + 1, left : right + 1]
        return bool(np.count_nonzero(under) > 0.05 * under.size)

    return list(filter(shows, page.runs))


def _read_lines(file: PdfFile, page: PageText, boxes: Sequence[Box]) -> list[tuple[str, float]]:
    """The text in each box of the upright page, and OCR's confidence in it."""
    zoom = usual_zoom(page)
    pixels, found = draw(file, page, zoom), []
    for box in boxes:
        margin = 0.2 * min(box[2] - box[0], box[3] - box[1])
        left, top, right, bottom = np.add(box, (-margin, -margin, margin, margin)) * zoom
        line = lines.read(
            pixels, np.array([(left, top), (right, top), (right, bottom), (left, bottom)], "f4")
        )
        found.append((line.text, line.confidence if line.legible else 0.0))
    return found


def is_garbled(file: PdfFile, page: PageText, samples: Sequence[Run]) -> bool:
    """Whether the samples read differently from how they look."""
    seen = _read_lines(file, page, [run.box for run in samples])
    wrong = [
        fuzz.ratio("".join(_tokens(run.text)), "".join(_tokens(text))) < 55
        for run, (text, _) in zip(samples, seen, strict=True)
    ]
    return sum(wrong) >= max(1, len(wrong) / 3)


def mended(file: PdfFile, page: PageText, hidden: set[Run]) -> Scan:
    """With OCR's letters for those that a font does not name, or misnames. All others stay as typed."""
    broken = [run for run in page.runs if (UNKNOWN in run.text or run.misnamed) and run not in hidden]
    seen = _read_lines(file, page, [run.box for run in broken]) if broken else []
    texts = {
        run: _mended(run, text if confidence else "")
        for run, (text, confidence) in zip(broken, seen, strict=True)
    }
    junk = tuple(
        LeftOut(_suspects(run), page.area(run.box), "junk_layer")
        for run in broken
        if run.misnamed and texts[run] not in ("", run.text)
    )
    return Scan(
        page.only(replace(run, text=texts.get(run) or run.text) for run in page.runs),
        by_ocr=bool(junk),
        unread=tuple(page.area(run.box) for run in broken if not texts[run]),
        left_out=junk,
    )


def _suspects(run: Run) -> str:
    return "".join(run.text[at] for at in run.misnamed)


def _mended(run: Run, seen: str) -> str:
    """Empty if OCR cannot help."""
    suspects = _suspects(run)
    if not seen or is_beyond_ocr(2 * suspects):  # here one such letter is enough
        return ""
    if not suspects:
        return _filled(run.text, seen)
    filled = _filled(
        "".join(UNKNOWN if at in run.misnamed else each for at, each in enumerate(run.text)), seen
    )
    before, after = "".join(_tokens(run.text)), "".join(_tokens(filled))
    # An ornate face was right after all if OCR differs from it only here and there.
    if Levenshtein.distance(before, after) < 0.3 * len(suspects):
        return run.text
    is_lost = len(before) - len(after) > len(suspects) / 10
    # OCR takes old-style figures for letters.
    is_spelt = suspects.isdecimal() and sum(map(str.isalpha, filled)) > sum(map(str.isalpha, run.text))
    return "" if is_lost or is_spelt else filled


def _filled(typed: str, seen: str) -> str:
    text = ""
    for _, changes in groupby(Indel.opcodes(typed, seen), lambda change: change.tag == "equal"):
        first, last = (group := list(changes))[0], group[-1]
        old = typed[first.src_start : last.src_end]
        text += seen[first.dest_start : last.dest_end] if UNKNOWN in old else old
    return text


def is_beyond_ocr(text: str) -> bool:
    """Whether it holds letters that OCR cannot name, such as Cyrillic, Korean or Vietnamese ones."""
    return sum(letter.isalpha() and letter not in known_letters() for letter in text) >= 2


def agrees(layer: Iterable[Run], read: Sequence[Line]) -> bool:
    """One wrong figure is enough to disagree: nothing else on the page would give it away."""
    claimed = _tokens(" ".join(run.text for run in layer))
    seen = _tokens(" ".join(line.text for line in read))
    missing = _lacking(_tokens(" ".join(line.sure for line in read)), claimed)
    unconfirmed = _lacking(claimed, seen)
    if unconfirmed and any(token.isdigit() for token in missing):
        return False
    return len(missing) <= _MOST_MISSING * len(seen) and len(unconfirmed) <= _MOST_UNCONFIRMED * len(claimed)


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())


def _lacking(wanted: list[str], within: list[str]) -> list[str]:
    """Two readings often differ only in their spaces."""
    joined = "".join(within)
    absent = (Counter(wanted) - Counter(within)).elements()
    return [token for token in absent if len(token) < 4 or token.isdigit() or token not in joined]
