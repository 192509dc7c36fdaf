"""Reads a page once, from its text layer or by OCR, and chooses what of it a model is sent."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from weakref import WeakValueDictionary

from pagegloss.errors import InputError, PageglossError, WorkerError
from pagegloss.messages import say, sentences
from pagegloss.models.options import JobOptions
from pagegloss.models.pages import Heading, PageContent, PageRole, Reading, ReadingStore, Surroundings
from pagegloss.reading import surroundings
from pagegloss.reading.access import PdfFile, in_worker
from pagegloss.reading.deck import Decks, or_none
from pagegloss.reading.scans import SCANS_VERSION, needs_ocr, read_scan

# Raise this whenever the same page would be read differently: saved readings are keyed by it.
READING_VERSION = 12

_RECENT_READINGS = 64
_BOOK_PAGES = 60
_BLANK_PAGES_SKIPPED = 3
_USE_VISION = say("reading_use_vision", "Choose a model with vision (see `pagegloss models`).")
# For all readers, so that a job waits for a page that another is reading, and finds it in the store.
_being_read: WeakValueDictionary[tuple[Path, str, int], asyncio.Lock] = WeakValueDictionary()


class PageReader:
    """`whole_page` keeps headers and footers, and `context` adds each page's surroundings."""

    def __init__(
        self,
        path: Path,
        page_count: int,
        options: JobOptions,
        *,
        vision: bool,
        selected: Sequence[int],
        password: str | None,
        whole_page: bool = False,
        context: bool = False,
        store: ReadingStore | None = None,
    ) -> None:
        self._file = path, path.name, password
        self._page_count, self._selected = page_count, selected
        self._mode, self._every_page = options.read, options.every_page
        self._vision, self._whole_page, self._context = vision, whole_page, context
        self._store, self._key = store, f"{READING_VERSION}.{SCANS_VERSION}:{options.read}"
        self._recent: dict[int, Reading] = {}
        self._document: tuple[Surroundings, list[Heading]] | None = None
        # If set, it reads the pages that are not in the store, on another machine.
        self.elsewhere: Callable[[int], Awaitable[Reading]] | None = None

    @cached_property
    def _decks(self) -> Decks:
        return Decks(PdfFile.of(*self._file), self._page_count, self._selected)

    async def reading(self, number: int) -> Reading:
        """Any page of the file, selected or not. Raises PageglossError if it cannot be read."""
        async with _being_read.setdefault((self._file[0], self._key, number), asyncio.Lock()):
            reading = self._recent.pop(number, None)
            if reading is None and self._store is not None:
                reading = self._store.load(number, self._key)
            if reading is None:
                reading = await (self.elsewhere or self._read_afresh)(number)
                if self._store is not None:
                    self._store.save(self._key, reading)
            self._recent[number] = reading
            if len(self._recent) > _RECENT_READINGS:
                del self._recent[next(iter(self._recent))]
            return reading

    async def read(self, number: int) -> PageContent:
        """A problem with the page comes back as `error`."""
        try:
            return await self._content(number)
        except WorkerError as error:
            problem = say(
                "page_unreadable",
                "This page could not be read. {why} The page may be damaged: print the file to a new PDF, "
                "or leave it out with --pages.",
                why=error,
            )
            return PageContent(number, error=problem)
        except PageglossError as error:
            return PageContent(number, error=error.message)

    async def _read_afresh(self, number: int) -> Reading:
        deck = self._decks.of(number)
        async with deck.turns.of(number):
            layer, page, ink = await deck.layer(number), await deck.page(number), await deck.ink(number)
            if not needs_ocr(page.body, ink, self._mode):
                return await deck.assemble(page, ink, None)
        scan = await read_scan(deck.file, layer, ink, self._mode)
        async with deck.turns.of(number):
            page = await deck.without_margins(scan.page)
            return await deck.assemble(page, await deck.survey(page), scan)

    async def _content(self, number: int) -> PageContent:
        if self._mode == "image" and not self._vision:
            raise InputError(say("read_image_blind", "--read image needs a model that can see."), _USE_VISION)
        deck = self._decks.of(number)
        async with deck.turns.of(number):
            complete = number if self._every_page else await deck.complete_step(number)
            if complete != number:
                # A step's text only labels it, and is not worth OCR.
                return PageContent(number, await deck.typed_text(number), merged_into=complete)
        reading = await self.reading(number)
        text = reading.whole_text if self._whole_page else reading.text
        if reading.blank and not text:
            return PageContent(number, blank=True)
        content = PageContent(
            number,
            text,
            "ocr" if reading.by_ocr else "text",
            surroundings=await self._surroundings(reading) if self._context else None,
            title=reading.title,
            kind="slide" if reading.slide else "book" if self._page_count > _BOOK_PAGES else "paper",
            role=await self._role(reading),
            speaker_notes=reading.speaker_notes,
            margins=(reading.header, reading.footer) if self._whole_page else (),
            emphasis=reading.whole_emphasis if self._whole_page else reading.emphasis,
        )
        worth_seeing = not text or reading.needs_image
        if self._mode == "image" or (self._mode == "auto" and self._vision and worth_seeing):
            light = replace(reading, words=())
            image = await in_worker("pictures.for_model", deck.file, light, self._whole_page, lane="image")
            return replace(content, read_as="image", image=image, tiles=await self._tiles(deck.file, reading))
        if not text:
            return replace(content, error=self._why_no_text(reading))
        return replace(
            content,
            unseen_figure=bool(reading.figures),
            unsure_layout=reading.unsure_layout,
            unread_writing=bool(reading.unread),
        )

    async def _tiles(self, file: PdfFile, reading: Reading) -> tuple[tuple[str, bytes], ...]:
        """A copy of the page needs its columns whole, so it is made from tiles only for want of the text."""
        if self._whole_page and not reading.unread:
            return ()
        draw = partial(in_worker, "pictures.tile_for_model", file, reading.number, reading.turn, lane="image")
        return tuple([(tile.text, await draw(tile.area)) for tile in reading.tiles])

    async def _role(self, reading: Reading) -> PageRole:
        """A section has content after it. In a deck of one term a slide, the terms are the content."""
        if reading.role != "section":
            return reading.role
        near = [await or_none(self.reading(reading.number + way)) for way in (-1, 1)]
        opens = near[1] and not any(page and page.role == "section" for page in near)
        return "section" if opens else "content"

    async def _surroundings(self, reading: Reading) -> Surroundings:
        if self._document is None:
            self._document = await self._title_and_outline()
        document, headings = self._document
        deck = self._decks.of(reading.number)
        async with deck.turns.of(reading.number):
            before = await deck.first_step(reading.number) if reading.slide else reading.number
        previous = None
        for number in range(before - 1, max(0, before - 1 - _BLANK_PAGES_SKIPPED), -1):
            if (previous := await or_none(self.reading(number))) is None or not previous.blank:
                break
        return replace(
            document,
            section=surroundings.section(headings, reading, document.title),
            previous=surroundings.excerpt(previous) if previous else "",
        )

    async def _title_and_outline(self) -> tuple[Surroundings, list[Heading]]:
        deck = self._decks.of(1)
        async with deck.turns.of(1):
            given, headings = await deck.title_and_outline()
        first = await or_none(self.reading(1))
        if first and first.ocr and first.ocr.shows and self._mode != "ocr":
            headings = ()  # the file's fonts are garbled, and so are titles that come from them
        title = surroundings.document_title(given, first)
        in_order = sorted(headings, key=lambda heading: heading.page)
        return Surroundings(title, surroundings.short_outline(headings, title)), in_order

    def _why_no_text(self, reading: Reading) -> str:
        if self._mode == "text":
            return say(
                "page_no_layer",
                "This page has no text layer. Use --read auto, which reads it by OCR or as an image.",
            )
        if self._vision:
            return say(
                "page_no_ocr_text",
                "OCR found no text on this page. Use --read auto, which shows it to the model.",
            )
        if reading.unread:
            cause = say(
                "page_illegible", "OCR cannot read the writing on this page, and the model cannot see."
            )
        else:
            cause = say("page_only_picture", "This page is only a picture, and the model cannot see.")
        return sentences(cause, _USE_VISION)
