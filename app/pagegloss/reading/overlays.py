"""Whether a later page still shows all the words of an earlier one, as the next step of a slide does."""

from collections import Counter

from pagegloss.reading.page import PageText, Run, rows, tokens

_MAX_RUNS = 600  # more make a map or a data sheet, and would be slow to compare


def shifts_keeping_words(step: PageText, later: PageText) -> tuple[float, ...]:
    """How far down the step's content has moved on the later page. Empty if any word is lost.

    The same words somewhere else are another slide: a line may only stay where it is or slide up or down,
    as it does when a growing slide stays centred.
    """
    if (step.width, step.height, step.turn) != (later.width, later.height, later.turn):
        return ()
    if len(later.runs) > _MAX_RUNS:
        return ()
    # Most pages are no step, which a search for a few of their words shows at once.
    whole = " ".join(run.text for run in later.runs)
    if any(word not in whole for run in step.runs for word in tokens(run.text)):
        return ()
    if not _words(step) <= _words(later):
        return ()
    lines = [(row, _spaced(" ".join(run.text for run in row))) for row in rows(later.runs)]
    moves: Counter[float] = Counter()
    for run in step.runs:
        wanted = _spaced(run.text)
        places = [
            near.middle - run.middle
            for row, text in lines
            if wanted in text
            for near in row
            if _same_place(run, near)
        ]
        if not places:
            return ()
        nearest = min(places, key=abs)
        moves[round(nearest, 1)] += 1
    return (0.0, *(move for move, _ in moves.most_common(3) if move))


def _words(page: PageText) -> Counter[str]:
    return Counter(word for run in page.runs for word in tokens(run.text))


def _spaced(text: str) -> str:
    return f" {' '.join(tokens(text))} "


def _same_place(run: Run, near: Run) -> bool:
    if abs(near.middle - run.middle) < 0.5 * run.size:
        return near.x0 < run.x1 and run.x0 < near.x1
    return abs(near.x0 - run.x0) < 0.5 * run.size and abs(near.size - run.size) < 0.05 * run.size
