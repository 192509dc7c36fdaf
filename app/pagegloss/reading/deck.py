"""What pages say about each other: running headers, the theme, overlay steps and context.

Each answer depends only on the file, never on what was asked before, and a page that cannot be read is
simply no evidence about the others.
"""

from bisect import bisect_right
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar

from pagegloss.errors import PageglossError
from pagegloss.reading.access import Source, in_worker
from pagegloss.reading.overlays import shifts_keeping_words
from pagegloss.reading.page import Box, Ink, PageText, Run, Theme, amount, length
from pagegloss.reading.running import margin_rows, running_runs

T = TypeVar("T")

# Longer runs of pages that add nothing are no slide, and following them would delay the first request.
MAX_STEPS = 40
_REMEMBERED = 2 * MAX_STEPS
_SAMPLES = 5
_EXCERPT = 160


@dataclass(frozen=True)
class Page:
    body: PageText
    running: tuple[Run, ...]

    @property
    def boxes(self) -> list[Box]:
        return [run.box for run in (*self.body.runs, *self.running)]


def _remembered(method: Callable[..., Awaitable[T]]) -> Callable[..., Awaitable[T]]:
    """Keeps a method's latest answers, and all its failures: a page that hangs is waited for once."""

    @wraps(method)
    async def recall(deck: "Deck", *args: int) -> T:
        recent = deck.answers.setdefault(method.__name__, {})
        if failure := deck.failures.get((method.__name__, args)):
            raise failure.with_traceback(None)
        try:
            answer: T = recent.pop(args) if args in recent else await method(deck, *args)
        except PageglossError as error:
            deck.failures[method.__name__, args] = error
            raise
        recent[args] = answer
        if len(recent) > _REMEMBERED:
            del recent[next(iter(recent))]
        return answer

    return recall


class Deck:
    """For one caller at a time."""

    def __init__(self, source: Source, page_count: int, selected: Sequence[int]) -> None:
        self.source = source
        self.answers: dict[str, dict[tuple[int, ...], Any]] = {}
        self.failures: dict[tuple[str, tuple[int, ...]], PageglossError] = {}
        self._count = page_count
        self._selected = sorted(selected)
        self._samples = sorted({1 + (2 * i + 1) * page_count // (2 * _SAMPLES) for i in range(_SAMPLES)})

    @_remembered
    async def _layer(self, number: int) -> PageText:
        layer: PageText = await in_worker("layer.read", self.source, number)
        return layer

    async def _layers(self, numbers: Sequence[int]) -> list[PageText]:
        layers = [await _or_none(self._layer(number)) for number in numbers if 1 <= number <= self._count]
        return [layer for layer in layers if layer]

    @_remembered
    async def page(self, number: int) -> Page:
        layer = await self._layer(number)
        if not margin_rows(layer):
            return Page(layer, ())
        others = {*range(number - 2, number + 3), *self._samples} - {number}
        running = running_runs(layer, await self._layers(sorted(others)))
        return Page(layer.only(run for run in layer.runs if run not in running), tuple(running))

    @_remembered
    async def theme(self) -> Theme | None:
        """Scans have none: what they share may be their content."""
        typed = [layer for layer in await self._layers(self._samples) if layer.runs]
        if len(typed) < 3:
            return None
        return await _or_none(in_worker("ink.theme", self.source, typed))

    @_remembered
    async def ink(self, number: int) -> Ink:
        page = await self.page(number)
        ink: Ink = await in_worker("ink.survey", self.source, page.body, page.boxes, None)
        if (ink.figure or ink.lettering or (ink.marked and not page.body.runs)) and (
            theme := await self.theme()
        ):
            ink = await in_worker("ink.survey", self.source, page.body, page.boxes, theme)
        return ink

    @_remembered
    async def _keeps(self, number: int, later: int) -> bool:
        """Whether nothing on page `number` is missing from page `later`."""
        step = (await self.page(number)).body
        shifts = shifts_keeping_words(step, (await self.page(later)).body)
        if not shifts or not (step.runs or (await self.ink(number)).shows_something):
            return False
        await self.ink(later)
        return bool(await in_worker("ink.keeps_pictures", self.source, step, later, shifts))

    async def complete_step(self, number: int) -> int:
        """The last selected page that builds on this one, or the page itself."""
        chain = [number]
        for later in self._selected[(start := bisect_right(self._selected, number)) : start + MAX_STEPS + 1]:
            if later - chain[-1] > MAX_STEPS or not await _or_none(self._keeps(chain[-1], later)):
                break
            chain.append(later)
        if len(chain) > MAX_STEPS:
            return number
        # Small changes can add up from step to step, so each is also compared with the complete one.
        complete = chain.pop()
        for step in reversed(chain):
            if not await _or_none(self._keeps(step, complete)):
                complete = step
        return complete

    async def context(self, number: int) -> str:
        parts = {
            "Document": await _or_none(self._title()),
            "Previous page": await self._excerpt(number, -1),
            "Next page": await self._excerpt(number, 1),
        }
        return "\n".join(f"{name}: {text}" for name, text in parts.items() if text)

    @_remembered
    async def _title(self) -> str:
        first = (await self.page(1)).body
        largest = max((run.size for run in first.runs), default=0)
        heading = first.only(run for run in first.runs if run.size > 0.95 * largest)
        shown = await self._opening(heading) if 3 < amount(heading.runs) <= _EXCERPT else ""
        return str(await in_worker("document.title", self.source))[:_EXCERPT] or shown

    async def _excerpt(self, number: int, way: int) -> str | None:
        """From the nearest page that is not a step of this one."""
        for near in range(number + way, number + way * MAX_STEPS, way):
            if not 1 <= near <= self._count:
                break
            if way > 0 or not await _or_none(self._keeps(near, near + 1)):
                page = await _or_none(self.page(near))
                return await _or_none(self._opening(page.body)) if page else None
        return None

    async def _opening(self, page: PageText) -> str:
        if page.doubtful:
            return ""
        text = " ".join((await in_worker("layout.compose", page)).split())
        cut = int(_EXCERPT * len(text) / max(length(text), 1))
        return text if len(text) <= cut else text[: max(text.rfind(" ", 0, cut), cut - 20)] + "…"


async def _or_none(answer: Awaitable[T]) -> T | None:
    try:
        return await answer
    except PageglossError:
        return None
