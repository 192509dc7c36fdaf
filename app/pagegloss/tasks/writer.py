"""Fits one page to the model's context: asks about it whole if it can, and otherwise in parts."""

import math
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from pagegloss.errors import TooLongError
from pagegloss.messages import say
from pagegloss.models.engines import Request
from pagegloss.models.pages import PageContent
from pagegloss.tasks.attempts import CONTEXT_REMEDY, LEAST_OUTPUT, Asker, Draft
from pagegloss.tasks.framing import paragraphs
from pagegloss.tasks.text import split_text

if TYPE_CHECKING:
    from pagegloss.tasks.base import Task

_LEAST_PART = 80  # characters


class PageWriter:
    def __init__(self, task: "Task", asker: Asker, instruction: str | None = None) -> None:
        self._task = task
        self._asker = asker
        self._instruction = instruction
        self.dropped_image = False

    async def write(self, page: PageContent) -> Draft:
        drafts = await self._in_turn(page.parts)
        # Summaries of the parts are summarized in turn, for as long as that makes them shorter.
        while self._task.checks.condenses and len(drafts) > 1:
            joined = self._task.join(drafts)
            if not joined.usable or len(joined.text) >= len(page.text):
                break
            page = PageContent(page.number, joined.text, kind=page.kind)
            combined = await self._parts(page)
            if not all(draft.usable for draft in combined):
                break
            drafts = [replace(draft, faults=joined.faults | draft.faults) for draft in combined]
        return self._task.join(drafts)

    async def _in_turn(self, parts: list[PageContent], shown: str = "") -> list[Draft]:
        drafts: list[Draft] = []
        for part in parts:
            drafts += await self._parts(part, paragraphs(shown, *(draft.text for draft in drafts)))
        return drafts

    async def _parts(self, page: PageContent, shown: str = "") -> list[Draft]:
        """One draft if the page fits the context, and otherwise one for each part of it."""
        request = self._request(page)
        room = await self._asker.room(request)
        if self._task.whole_page and not self._asker.cap:
            # The model's own count, since some need three tokens for a Chinese character.
            budget = self._task.copy_budget(await self._bare_room(page) - room)
            request = replace(request, max_tokens=max(request.max_tokens, budget))
        least = await self._least_output(request)
        is_least = len(page.text) < 2 * _LEAST_PART and not page.surroundings
        if room >= least or (room >= least / 4 and is_least):
            try:
                judge = partial(self._task.judge, self._task.expectation(page, self._instruction))
                return [await self._asker.best(request, room, page.text, judge, shown)]
            except TooLongError:
                room = min(room, 0)
        return await self._smaller(page, shown, room, least)

    async def _smaller(self, page: PageContent, shown: str, room: int, least: int) -> list[Draft]:
        if page.surroundings:
            return await self._parts(replace(page, surroundings=None), shown)
        copies = self._task.whole_page
        if page.speaker_notes:  # they are split along with the page, unless the page alone is to be copied
            text = page.text if copies else paragraphs(page.text, page.speaker_notes)
            return await self._parts(replace(page, text=text, speaker_notes=""), shown)
        bare_room = await self._bare_room(page)
        crowded = not page.image and bare_room < await self._asker.model.context_tokens() / 2
        if crowded and (terse := self._task.shortened()):
            self._task = terse
            return await self._parts(page, shown)
        tiny = len(page.text.strip()) < _LEAST_PART
        # Shown the whole picture, a model would copy the whole page for every part.
        if page.image and page.text.strip() and (copies or tiny or bare_room < 2 * LEAST_OUTPUT):
            self.dropped_image = True
            return await self._parts(replace(page, image=None), shown)
        if tiny or bare_room < _LEAST_PART / 2:
            raise TooLongError(
                say("page_too_long", "The model's context is too small for this page."), CONTEXT_REMEDY
            )
        text_tokens = bare_room - room
        share = bare_room / (text_tokens + least) if copies else (bare_room - least) / max(1, text_tokens)
        count = max(2, math.ceil(1.1 / max(share, 0.001)))
        limit = min(len(page.text) * 2 // 3, int(1.25 * len(page.text) / count))
        cuts = accumulate(map(len, split_text(page.text, max(_LEAST_PART // 2, limit))), initial=0)
        first, *others = (part for span in pairwise(cuts) if (part := page.excerpt(*span)).text.strip())
        return await self._in_turn([first, *(replace(part, image=None) for part in others)], shown)

    async def _least_output(self, request: Request) -> int:
        if self._task.whole_page and not request.image:
            return request.max_tokens * 3 // 4
        wanted = max(LEAST_OUTPUT, request.max_tokens // 2)
        return min(request.max_tokens, wanted, await self._asker.model.context_tokens() // 4)

    async def _bare_room(self, page: PageContent) -> int:
        return await self._asker.room(self._request(replace(page, text=".", emphasis=())))

    def _request(self, page: PageContent) -> Request:
        return self._task.request(page, self._instruction)
