"""Typesets many notes in one Typst run, so that each font is subset once for them all."""

import math
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import Any

import pymupdf
import typst
from pymupdf import mupdf

from pagegloss.export.fonts import provide_fonts
from pagegloss.export.job import Style
from pagegloss.export.note import Node, as_source, parse
from pagegloss.export.sheets import Typeset
from pagegloss.export.syntax import CJK
from pagegloss.export.to_typst import to_typst, words
from pagegloss.export.typst_math import string
from pagegloss.export.wording import Remark

# In ems. The margins are panel.typ's.
_SIDE_MARGINS = 4.4
_TOP_AND_BOTTOM_MARGINS = 5.1
_LEAST_WIDTH = 22
_LEAST_HEIGHT = 16
_WIDEST_COLUMN = 52
_RUNS_CACHED = 10
_NOTES_A_RUN = 1000  # Typst holds about 0.4 MB for each
_LANGUAGES = (("ja", "[\u3040-\u30ff]"), ("ko", "[\uac00-\ud7af]"), ("zh", "[\u4e00-\u9fff]"))


@dataclass(frozen=True)
class Panel:
    """The area of one note, in points before it is multiplied by `scale` to suit its page."""

    title: str
    markdown: str
    remark: Remark | None
    width: float
    height: float
    scale: float


def panel_size(page_width: float, page_height: float, style: Style) -> tuple[float, float, float]:
    """Width, height and scale. A page's size in points says little about how large it is read."""
    is_slide = page_width > page_height
    scale = max(0.8, (page_width * page_height) ** 0.5 / (620 if is_slide else 690))
    width = style.note_width * page_width / scale if style.note_width else 450 if is_slide else 480
    height = max(page_height / scale, _LEAST_HEIGHT * style.font_size)
    return max(width, _LEAST_WIDTH * style.font_size), height, scale


def typeset(panels: Sequence[Panel], credit: str, style: Style) -> list[Typeset]:
    # The credit shares one line with the title.
    fits = int(2.2 * (min(panel.width for panel in panels) / style.font_size - _SIDE_MARGINS - 8.5))
    if len(credit) > fits:
        credit = f"{credit[: fits // 2]}…{credit[-fits // 2 :]}"
    settings = f"#let (size,pitch,credit) = ({style.font_size}pt,{style.line_spacing},{string(credit)})\n"
    typeset_panels = []
    for first in range(0, len(panels), _NOTES_A_RUN):
        document = pymupdf.open(stream=_compile_all(panels[first : first + _NOTES_A_RUN], style, settings))
        pdf = mupdf.pdf_specifics(document.this)
        *pages, continued = (mupdf.pdf_lookup_page_obj(pdf, index) for index in range(len(document)))
        starts = [page - 1 for _, _, page in document.get_toc()]
        typeset_panels += [
            Typeset(document, pages[start:stop], continued) for start, stop in pairwise([*starts, len(pages)])
        ]
    return typeset_panels


def _compile_all(panels: Sequence[Panel], style: Style, settings: str) -> Any:
    try:
        return _compile(settings, "\n".join(_markup(panel, style) for panel in panels))
    except typst.TypstError:
        return _compile(
            settings, "\n".join(_markup_that_compiles(panel, style, settings) for panel in panels)
        )


def _compile(settings: str, body: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        symbols = (chr(int(code, 16)) for code in set(re.findall(r"(?<!\\)\\u\{([0-9a-f]+)\}", body)))
        missing = provide_fonts({*settings, *body, *symbols}, Path(folder))
        families = typst.Fonts(False, False, [folder]).families()
        # Emoji come last: that font also has digits and arrows, drawn as pictures.
        names = "".join(f"{string(name)}," for name in sorted(families, key=lambda name: "Emoji" in name))
        template = files(__package__).joinpath("panel.typ").read_text("utf-8")
        source = f'#let fonts = ({names}"New Computer Modern Math",)\n{settings}{template}{body}\n#continued'
        if missing:
            # Typst would draw a box, which says nothing of what was there.
            source = source.translate({ord(character): f"[U+{ord(character):04X}]" for character in missing})
        compiler = typst.Compiler(root=folder, font_paths=typst.Fonts(False, True, [folder]))
        pdf = compiler.compile(source.encode(), format="pdf", pdf_tags=False)
        # Typst keeps a run's layouts in memory until this many further runs have not used them.
        for _ in range(_RUNS_CACHED):
            compiler.compile(b"", format="pdf")
        return pdf


def _markup_that_compiles(panel: Panel, style: Style, settings: str) -> str:
    """A note that Typst refuses is shown as its source, and does not cost the others their export."""
    markup = _markup(panel, style)
    try:
        _compile(settings, markup)
    except typst.TypstError:
        return _markup(panel, style, as_source)
    return markup


def _markup(panel: Panel, style: Style, read: Callable[[str], list[Node]] = parse) -> str:
    room = panel.width / style.font_size - _SIDE_MARGINS
    columns = int(room // _WIDEST_COLUMN) + 1
    room *= (1 - 0.04 * (columns - 1)) / columns
    body = to_typst(read(panel.markdown), room)
    if panel.remark:
        body = f"#remark({string(panel.remark.label)})[{words(panel.remark.text, room - 2)}]\n\n{body}"
    language = next((code for code, letters in _LANGUAGES if re.search(letters, panel.markdown)), "en")
    space = columns * (panel.height / style.font_size - _TOP_AND_BOTTOM_MARGINS)
    fill = (_likely_height(panel.markdown, room, style.line_spacing) + 3 * bool(panel.remark)) / space
    # A note that is only a few lines too long is set a little smaller instead.
    shrink = 0.9 if 0.97 < fill < 1.22 else 1
    geometry = f"{panel.width:.3f}pt,{panel.height:.3f}pt,{columns}"
    return f'#panel({string(panel.title)},{geometry},"{language}",{shrink})[{body}]'


def _likely_height(markdown: str, room: float, pitch: float) -> float:
    """In ems. Having Typst measure each note would double its time and memory."""
    lines = [line for line in markdown.split("\n") if line.strip(" $")]
    rows = sum(math.ceil((0.43 * len(line) + 0.57 * len(CJK.findall(line))) / room) for line in lines)
    displayed = markdown.count("$$") / 2 + markdown.count("\\[")
    return rows * pitch + 0.55 * markdown.count("\n\n") + 1.5 * displayed
