"""What only a page's typed lines know about its runs, once those are in reading order."""

from collections.abc import Iterator, Sequence

from pagegloss.models.emphasis import Emphasis
from pagegloss.models.pages import Word
from pagegloss.reading.access import PdfFile
from pagegloss.reading.emphasis import Paint, emphasis_in
from pagegloss.reading.layer import layer_of
from pagegloss.reading.page import CJK_CHAR, SLANTED, UNKNOWN, WORD, Box, PageText, Run, bounds, words_of
from pagegloss.reading.runs import Line, in_reading_order

_MAX_VECTORS = 5000  # more are a figure


def words(file: PdfFile, page: PageText, runs: Sequence[Run]) -> Iterator[Word]:
    """Typed words have exact boxes. They are worked out here, so that runs stay light to pass around."""
    typed = layer_of(file, page.number)
    for run in runs:
        if run.words or (line := typed.lines.get((run.order, run.text))) is None or run.turn == SLANTED:
            yield from run.words or words_of(run, page)
        else:
            yield from _words(line, typed.page)


def emphasis(
    file: PdfFile, number: int, text: str, runs: Sequence[Run], title: Sequence[Run]
) -> tuple[Emphasis, ...]:
    """In the text that was written from these runs. A scan's layer does not look like its words."""
    typed = layer_of(file, number)
    page = typed.page
    lines = {run: line for run in runs if not run.words and (line := typed.lines.get((run.order, run.text)))}
    if page.over_picture or not lines:
        return ()
    drawn = ((page.upright(each["bbox"]), each) for each in typed.vectors if each["alpha"])
    paints = (Paint((box[1] + box[3]) / 2, box, each["color"], each["stroked"]) for box, each in drawn)
    return emphasis_in(
        text,
        [(lines[run], run.mono) for run in runs if run in lines],
        [lines[run] for run in title if run in lines],
        sorted(paints) if len(typed.vectors) <= _MAX_VECTORS else (),
        [page.upright(box) for box in typed.links],
    )


def _words(line: Line, page: PageText) -> Iterator[Word]:
    found: list[tuple[str, Box]] = []
    for fragment in (part for each in in_reading_order(line) for part in each.leaves):
        for match in WORD.finditer(fragment.text):
            text, box = match[0], fragment.box_of(*match.span())
            # A word goes on where only the font changes.
            if found and match.start() == 0 and not fragment.spaced:
                last, last_box = found[-1]
                touches = abs(box[0] - last_box[2]) < 0.15 * fragment.size and abs(box[3] - last_box[3]) < 1
                if touches and not CJK_CHAR.search(last[-1] + text):
                    text, box = found.pop()[0] + text, bounds((last_box, box))
            found.append((text, box))
    direction = line[0].direction
    for text, box in found:
        if text := text.replace(UNKNOWN, ""):
            yield Word(text, page.area(box if direction == page.turn else page.upright(box, direction)))
