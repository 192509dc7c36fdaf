"""One page's way: read it, look up its note, ask, and save. Run, redo and forecast all go through here."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from pagegloss.errors import RequestError
from pagegloss.jobs.client import Client
from pagegloss.jobs.controller import controller
from pagegloss.jobs.ingest import open_reader
from pagegloss.library import Document, Edition, Entry, Library, digest
from pagegloss.messages import say
from pagegloss.models.engines import ModelInfo
from pagegloss.models.notes import PageNote
from pagegloss.models.options import JobOptions
from pagegloss.models.pages import PageContent
from pagegloss.reading import READING_VERSION
from pagegloss.tasks import task_for

OnDraft = Callable[[str], None]


@dataclass(frozen=True)
class Plan:
    """A page that has been read. With a `verdict`, it needs no model."""

    page: PageContent
    text: str  # as the task shows it
    key: str
    verdict: PageNote | None


class Pipeline:
    """The pages of one document, for one task and model. A note that is `unwanted` is written again."""

    def __init__(
        self,
        library: Library,
        document: Document,
        options: JobOptions,
        model: ModelInfo,
        selected: Sequence[int],
        unwanted: Callable[[Entry], bool] = lambda _: False,
    ) -> None:
        self.task = task_for(options, model)
        self.reader = open_reader(
            library, document, options, vision=model.vision, selected=selected, task=self.task
        )
        self._library, self._document, self._model = library, document, model
        self._selected, self._unwanted = selected, unwanted
        self._with_context = self.task.uses_context and options.context
        # Never the limit, a file name, styling or an API key.
        self._writing = digest(model.identity, self.task.key)
        self.batch = digest(
            self._writing,
            READING_VERSION,
            model.vision,
            options.read,
            options.every_page,
            self._with_context,
        )

    def finished(self, edition: Edition) -> dict[int, Entry]:
        """The pages that need not even be read. A step stands only with the note that it points to."""
        saved = self._library.batch(edition, self.batch)
        kept = {
            page: saved[page] for page in self._selected if page in saved and not self._unwanted(saved[page])
        }
        noted = {page for page, entry in kept.items() if entry.note.status in ("done", "review")}
        return {
            page: entry
            for page, entry in kept.items()
            if page in noted or entry.note.status == "blank" or entry.note.merged_into in noted
        }

    async def plan(self, number: int) -> Plan:
        page = await self.reader.read(number)
        verdict = _without_request(page) or self.task.without_request(page)
        return Plan(page, self.task.page_text(page), self._key(page), verdict)

    def known(self, key: str) -> PageNote | None:
        entry = self._library.result(key)
        return entry.note if entry and not self._unwanted(entry) else None

    async def run(self, edition: Edition, number: int, client: Client, on_draft: OnDraft) -> PageNote:
        """Never pays twice for the same thing."""
        plan = await self.plan(number)
        if plan.verdict:
            self._library.record(edition, plan.verdict, plan.page.text, self.batch)
            return plan.verdict
        async with _alone(plan.key, client):
            if note := self.known(plan.key):
                note = replace(note, page=number)
                self._library.reuse(edition, note, plan.page.text, self.batch, plan.key)
            else:
                note = await self._write(plan, client, on_draft, None, self._library.attempts(plan.key))
                self._library.record(
                    edition, note, plan.page.text, self.batch, plan.key * (note.status != "failed")
                )
        return note

    async def redo(
        self, edition: Edition, number: int, client: Client, on_draft: OnDraft, instruction: str
    ) -> PageNote:
        """A fresh attempt, shown in place of any note or edit. If it fails, nothing changes."""
        plan = await self.plan(number)
        require_content(plan.page)
        note = await self._write(
            plan, client, on_draft, instruction or None, self._library.attempts(plan.key)
        )
        self._library.record(
            edition,
            or_raise(note),
            plan.page.text,
            self.batch,
            plan.key,
            instruction=instruction,
            chosen=True,
        )
        return note

    async def finish(self, edition: Edition, client: Client) -> PageNote | None:
        """The overview, of all the notes that the edition shows, so that a partial run does not narrow it."""
        notes = [note for note in self._library.notes(edition).values() if note.note or note.error]
        if not any(note.note for note in notes):
            return None
        key = digest(self._writing, [(note.page, note.note) for note in notes])
        async with _alone(key, client):
            if overview := self.known(key):
                self._library.reuse(edition, overview, "", self.batch, key)
            elif (overview := await self.task.finish(notes, client)) and overview.status != "failed":
                self._library.record(edition, replace(overview, model=self._model.name), "", self.batch, key)
        return overview

    async def _write(
        self, plan: Plan, client: Client, on_draft: OnDraft, instruction: str | None, attempt: int
    ) -> PageNote:
        try:
            note = await self.task.write(plan.page, client, on_draft, instruction, attempt)
        except RequestError as error:
            note = PageNote(plan.page.number, "failed", read_as=plan.page.read_as, error=error.message)
        return replace(note, model=self._model.name)

    def _key(self, page: PageContent) -> str:
        """A page's surroundings are left out, so that an inserted slide does not change its neighbours' keys.

        A note that was written with them is then shared only among the versions of its document.
        """
        image = page.image and hashlib.sha256(page.image).hexdigest()
        bare = replace(page, number=0, image=None, surroundings=None)
        return digest(self._writing, repr(bare), image, self._document.series * self._with_context)


def require_content(page: PageContent) -> None:
    if page.error or page.blank:
        raise RequestError(page.error or say("page_is_blank", "Page {page} is blank.", page=page.number))


def or_raise(note: PageNote) -> PageNote:
    if note.error:
        raise RequestError(note.error)
    return note


def _without_request(page: PageContent) -> PageNote | None:
    if page.merged_into:
        return PageNote(page.number, "merged", read_as=page.read_as, merged_into=page.merged_into)
    if page.error:
        return PageNote(page.number, "failed", read_as=page.read_as, error=page.error)
    if page.blank:
        return PageNote(page.number, "blank", read_as=page.read_as)
    return None


@asynccontextmanager
async def _alone(key: str, client: Client) -> AsyncIterator[None]:
    """Identical pages take turns, so the second finds the note of the first."""
    writing = client.connection.writing
    while key in writing:
        controller.stop_expecting(client.page)  # a permit kept for this page would starve its twin
        await writing[key].wait()
    writing[key] = asyncio.Event()
    try:
        yield
    finally:
        writing.pop(key).set()
