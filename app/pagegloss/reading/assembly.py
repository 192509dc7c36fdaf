"""Puts together a page's Reading from its text and what it shows beside the text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pagegloss.models.pages import LeftOut, Reading
from pagegloss.reading import figure_labels, headings, typed
from pagegloss.reading.access import PdfFile
from pagegloss.reading.document import open_pdf, page_label, speaker_notes
from pagegloss.reading.layout import compose, margin_notes
from pagegloss.reading.page import UNKNOWN, Ink, Page, PageText, Run, Scan, amount, bounds, rows, usual_size
from pagegloss.reading.tiles import tiles_of


def assemble(file: PdfFile, page: Page, ink: Ink, scan: Scan | None) -> Reading:
    body = page.body
    unnamed = [run for run in body.runs if UNKNOWN in run.text]
    if unnamed:
        body = body.only(
            replace(run, text=text) for run in body.runs if (text := run.text.replace(UNKNOWN, ""))
        )
    title = headings.title_runs(body)
    drawn = [*ink.figures, *figure_labels.scatter_plots(body)]
    labels, marks = figure_labels.in_figures(body, drawn, title)
    in_figures = {*labels, *marks}
    outside = body.only(run for run in body.runs if run not in in_figures)
    notes, noted, _ = compose(outside.only(margin_notes(outside)))
    prose, in_order, guessed = compose(outside.only(run for run in outside.runs if run not in noted))
    running = "\n\n".join(filter(None, (prose, notes)))
    text = "\n\n".join(filter(None, (running, figure_labels.written(labels))))
    beside = [run for run, reason in page.margins.items() if reason == "line_number"]
    above = [run for run in page.margins if run.middle < body.height / 2 and run not in beside]
    below = [run for run in page.margins if run not in above and run not in beside]
    (header, above, _), (footer, below, _) = compose(body.only(above)), compose(body.only(below))
    # OCR's reading of a page does not depend on its fonts.
    lost = [*(run.box for run in unnamed), *(() if scan and scan.ocr and scan.ocr.replaces else body.unread)]
    unread = (*(scan.unread if scan else ()), *map(body.area, lost))
    figures = (*drawn, *([bounds(body.unwritten)] if body.unwritten else ()))
    # Faint marks may be pencil. Only OCR can say that they are nothing.
    untried = ink.marked and scan is None
    return Reading(
        body.number,
        text,
        emphasis=typed.emphasis(file, body.number, running, [*in_order, *noted], title),
        prose_end=_prose_end(prose, in_order),
        title=headings.written(title),
        label=page_label(file, body.number),
        header=header,
        footer=footer,
        words=tuple(typed.words(file, body, [*above, *in_order, *noted, *labels, *marks, *beside, *below])),
        figures=tuple(map(body.area, figures)),
        unread=unread,
        left_out=(
            *_recorded(body, page.margins | dict.fromkeys(marks, "figure_marks")),
            *body.left_out,
            *(LeftOut("", body.area(box), "logo") for box in ink.logos),
            *(scan.left_out if scan else ()),
        ),
        by_ocr=bool(scan and scan.by_ocr),
        ocr=scan.ocr if scan else None,
        scanned=ink.scanned or bool(scan and scan.by_ocr),
        unsure_layout=guessed,
        formulas=body.formulas,
        blank=not (text or figures or unread or body.doubtful or ink.shows_something or untried),
        slide=headings.is_slide(body),
        role="content" if unread else headings.role(body, title, open_pdf(file).page_count, ink.figure),
        speaker_notes=speaker_notes(file, body.number),
        turn=body.turn,
        small_print=_small_print(body.runs) / body.height,
        tiles=() if body.plain and not body.formulas else tiles_of(body, drawn, unread),
    )


def typed_text(body: PageText) -> str:
    return compose(body).text.replace(UNKNOWN, "")


def _recorded(page: PageText, reasons: dict[Run, str]) -> Iterator[LeftOut]:
    for row in rows(list(reasons)):
        yield from (LeftOut(run.text, page.area(run.box), reasons[run]) for run in row)


def _prose_end(prose: str, in_order: Sequence[Run]) -> int:
    size = usual_size(in_order)
    last = next((run for run in reversed(in_order) if run.size > 0.92 * size and not run.turn), None)
    ending = last.text[-20:] if last and last is not in_order[-1] else ""
    return prose.rfind(ending) + len(ending) if ending in prose else len(prose)


def _small_print(runs: Sequence[Run]) -> float:
    """The size below which only a twentieth of the letters are set."""
    left = amount(runs) / 20
    for run in sorted(runs, key=lambda run: run.size):
        if (left := left - len(run.text)) < 0:
            return run.size
    return 0.0
