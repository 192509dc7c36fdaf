"""A task: what to ask about each page, how much room to give, and what the reply is held to."""

import hashlib
import math
import re
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

from pagegloss.errors import RequestError
from pagegloss.messages import say
from pagegloss.models.emphasis import Emphasis
from pagegloss.models.engines import ChatMessage, Model, ModelInfo, Request
from pagegloss.models.notes import Format, PageNote
from pagegloss.models.options import Depth, JobOptions
from pagegloss.models.pages import PageContent, Surroundings
from pagegloss.tasks import framing
from pagegloss.tasks.attempts import Asker, Draft, judged
from pagegloss.tasks.checks import Expectation, Faults, Flag, fault
from pagegloss.tasks.framing import paragraphs
from pagegloss.tasks.languages import is_chinese, language_tag, names_other_language
from pagegloss.tasks.profiles import profile_for
from pagegloss.tasks.text import estimate_tokens, words
from pagegloss.tasks.writer import PageWriter
from pagegloss.writing_systems import UNSPACED

_DEPTH_SCALE: dict[Depth, float] = {"brief": 0.5, "standard": 1.0, "thorough": 2.0}
_WORDS_IN_AN_IMAGE = 60
_IMAGE_COPY_TOKENS = 1536  # room for a page whose length cannot be told from its text
_CHARACTERS_PER_WORD = 1.6  # of Chinese, for a word of English
UNREAD_WRITING = say("page_unread_writing", "Some writing on this page could not be read.")
_WHY_NO_NOTE = {
    "title": say("slide_title", "This is a title slide, so it needs no note."),
    "section": say("slide_section", "This slide only opens a section, so it needs no note."),
    "closing": say("slide_closing", "This is a closing slide, so it needs no note."),
}


@dataclass(frozen=True)
class Wording:
    """Templates, filled from `Task.fields`."""

    system: str  # the same for all pages of a document, so that an engine computes it once
    cue: str  # follows the page, since models follow best what they read last


class Task:
    """A subclass in its own file under `builtin/` is a new task, named after that file."""

    label: ClassVar[str]
    description: ClassVar[str]
    rank: ClassVar[int] = 50  # its place in menus
    english: ClassVar[Wording]
    chinese: ClassVar[Wording | None] = None  # for Chinese readers
    short: ClassVar[Wording | None] = None  # English, for the starter model and for a very small context
    checks: ClassVar[Expectation] = Expectation(source="")
    # Raise this when a change that does not show in the request should discard stored notes.
    revision: ClassVar[int] = 1
    formats: ClassVar[tuple[Format, ...]] = ("pdf", "json")

    whole_page: ClassVar[bool] = False  # it copies the page, so it wants headers and footers too
    growth: ClassVar[float] = 0.0  # with `whole_page`: the most tokens written for each token of the page
    skips_title_slides: ClassVar[bool] = True
    uses_context: ClassVar[bool] = True
    uses_language: ClassVar[bool] = True
    uses_depth: ClassVar[bool] = False
    uses_glossary: ClassVar[bool] = False
    has_overview: ClassVar[bool] = False
    has_cards: ClassVar[bool] = False
    has_edits: ClassVar[bool] = False

    def __init__(self, options: JobOptions, model: ModelInfo) -> None:
        self.options = options
        self.model_info = model
        self.profile = profile_for(model)
        self.language = language_tag(options.language)
        self.phrases = framing.phrases_for(self.language)
        self.depth = options.depth or self.profile.depth
        self.scale = _DEPTH_SCALE[self.depth] if self.uses_depth else 1.0
        self.voice = "zh" if self.chinese and is_chinese(self.language) else "en"  # the prompt's language
        self.terse = self.profile.starter

    # What jobs call.

    @cached_property
    def key(self) -> str:
        """A digest of what this task really sends, taken from its requests for a few sample pages."""
        return hashlib.sha256(repr((self.revision, self.key_parts())).encode()).hexdigest()

    def without_request(self, page: PageContent) -> PageNote | None:
        if page.role == "content" or not self.skips_title_slides or self.options.every_page:
            return None
        return PageNote(page.number, "blank", read_as=page.read_as, flags=(_WHY_NO_NOTE[page.role],))

    def first_request(self, page: PageContent) -> Request:
        """What a page that fits the context is asked, before any retry."""
        return self.request(page)

    async def write(
        self,
        page: PageContent,
        model: Model,
        on_draft: Callable[[str], None] | None = None,
        instruction: str | None = None,
        attempt: int = 0,
    ) -> PageNote:
        """A note that is `done`, `review` or `failed`. `on_draft` gets the whole text so far.

        An `attempt` above 0 is a redo, and each samples differently.
        """
        asker = self.asker(model, on_draft, attempt)
        writer = PageWriter(self, asker, instruction)
        try:
            draft = await writer.write(page)
        except RequestError as error:
            return asker.failure(page.number, error, page.read_as)
        remarks = (
            self.phrases.unseen_figure if page.unseen_figure or writer.dropped_image else "",
            self.phrases.unsure_layout if page.unsure_layout else "",
        )
        draft = replace(draft, text=draft.text and paragraphs(draft.text, *remarks))
        if page.unread_writing and draft.usable:
            draft = replace(draft, faults=draft.faults | fault(UNREAD_WRITING))
        read_as = "text" if writer.dropped_image else page.read_as
        return asker.verdict(page.number, self.completed(draft, page), read_as)

    async def finish(self, notes: Sequence[PageNote], model: Model) -> PageNote | None:
        """A note on the whole document, as page 0, if the task `has_overview`."""
        return None

    # What a task may override.

    def length(self, page: PageContent) -> float:
        """The words to ask for at standard depth."""
        return 200

    def budget(self, page: PageContent) -> int:
        """Tokens for the reply: well above what is asked for, so that notes end by themselves."""
        if self.whole_page:
            return max(self.copy_budget(estimate_tokens(page.text)), _IMAGE_COPY_TOKENS if page.image else 0)
        return round(self.scale * (240 + 3 * self.length(page)))

    def fields(self, page: PageContent) -> dict[str, object]:
        length = self.scale * self.length(page)
        if self.options.max_tokens:
            length = min(length, self.options.max_tokens * 0.4)
        if self.voice == "zh":
            length *= _CHARACTERS_PER_WORD
        return {"language": framing.spoken_name(self.language), "words": max(5, round(length / 10) * 10)}

    @property
    def keeps_wording(self) -> bool:
        return self.whole_page

    def wording(self) -> Wording:
        return (self.chinese if self.voice == "zh" else self.short if self.terse else None) or self.english

    def system(self, page: PageContent) -> str:
        return paragraphs(self.instructions(page).system, framing.about_document(page, self.phrases))

    def page_text(self, page: PageContent) -> str:
        """With its emphasis, but with no tags where the model would copy them."""
        return page.marked_text(tags=not (self.keeps_wording or self.profile.starter))

    def material(self, page: PageContent) -> str:
        """The page with what surrounds it."""
        return paragraphs(
            framing.before_page(page, self.phrases),
            framing.page_itself(page, self.page_text(page), self.phrases),
            framing.background(self.phrases.speaker_notes, "speaker_notes", page.speaker_notes),
        )

    def request(self, page: PageContent, instruction: str | None = None) -> Request:
        page = page if self.uses_context else replace(page, surroundings=None)
        user = paragraphs(self.material(page), self.instructions(page).cue, self.asked(instruction))
        return self.sampled((ChatMessage("system", self.system(page)), ChatMessage("user", user)), page)

    def expectation(self, page: PageContent, instruction: str | None = None) -> Expectation:
        wording = self.instructions(page)
        free = not self.uses_language or (instruction and names_other_language(instruction, self.language))
        return replace(
            self.checks,
            source=page.text,
            context=paragraphs(framing.context_text(page), instruction or ""),
            previous=page.surroundings.previous if page.surroundings else "",
            speaker_notes=page.speaker_notes,
            margins=page.margins,
            instructions=paragraphs(
                wording.system, wording.cue, self.phrases.document, self.phrases.previous
            ),
            saw_image=bool(page.image),
            by_ocr=page.read_as == "ocr",
            language=None if free else self.language,
            glossary=self.options.glossary if self.uses_glossary else (),
        )

    def judge(self, expected: Expectation, text: str, whole: bool) -> Draft:
        return judged(expected, text, whole)

    def join(self, drafts: Sequence[Draft]) -> Draft:
        """The parts of a page that was split. One that failed leaves a gap, which is flagged."""
        usable = [draft for draft in drafts if draft.usable]
        if not usable:
            return drafts[0]
        faults: Faults = {code: said for draft in reversed(usable) for code, said in draft.faults.items()}
        if len(usable) < len(drafts):
            faults |= fault(Flag.TEXT_LOST)
        return Draft(paragraphs(*(draft.text for draft in usable)), faults)

    def completed(self, draft: Draft, page: PageContent) -> Draft:
        """The last word on a page's draft, when no further attempt will be made."""
        return draft

    def key_parts(self) -> list[object]:
        return [self.first_request(page) for page in _SAMPLE_PAGES]

    # What those are made of.

    def instructions(self, page: PageContent) -> Wording:
        wording, fields = self.wording(), self.fields(page)
        return Wording(wording.system.format_map(fields), wording.cue.format_map(fields))

    def asked(self, instruction: str | None) -> str:
        return self.phrases.instruction.format(instruction=instruction) if instruction else ""

    def shortened(self) -> "Task | None":
        """This task with its short wording, unless it has none or is using it."""
        if not self.short or (self.terse and self.voice == "en"):
            return None
        task = copy(self)
        task.voice, task.terse = "en", True
        return task

    def copy_budget(self, page_tokens: int) -> int:
        return 64 + int(self.growth * page_tokens)

    def sampled(self, messages: tuple[ChatMessage, ...], page: PageContent) -> Request:
        request = Request(messages, self.options.max_tokens or self.budget(page), image=page.image)
        # A copy has one right answer, and a penalty would punish its tables and repeated terms.
        # A model that reasons is sampled all the same, since greedy reasoning goes round in circles.
        if not self.keeps_wording or self.profile.reasons:
            request = self.profile.sampled(request)
        if self.options.temperature is not None:
            request = replace(request, temperature=float(self.options.temperature))
        return request

    def asker(self, model: Model, on_draft: Callable[[str], None] | None, attempt: int = 0) -> Asker:
        return Asker(
            model,
            self.language,
            None if self.has_cards else on_draft,  # half a JSON object is nothing to show
            cap=self.options.max_tokens,
            redo=attempt,
            redo_temperature=0.3 if self.whole_page else 0.7,
            reasons=self.profile.reasons,
            continues=not self.profile.starter,
        )


def amount(page: PageContent) -> float:
    """How much there is to write about, as the square root of its words: a note grows slower than a page."""
    found = words(paragraphs(page.text, page.speaker_notes))
    characters = sum(bool(_UNSPACED.match(word)) for word in found)
    in_image = _WORDS_IN_AN_IMAGE if page.image else 0
    return math.sqrt(len(found) - characters + characters / _CHARACTERS_PER_WORD + in_image)


_UNSPACED = re.compile(f"[{UNSPACED}]")
_AROUND = Surroundings(title="Title", outline=("One", "Two"), section="Two", previous="It ends in the")
# Between them they call for every piece of wording that a first request can have.
_SAMPLE_PAGES = (
    PageContent(
        1, "Some words on a slide.", title="Some", surroundings=_AROUND, kind="slide", speaker_notes="Said."
    ),
    PageContent(1, "Many more words. " * 80, "ocr", surroundings=_AROUND, kind="paper", unseen_figure=True),
    PageContent(1, "A full page of words. " * 200, "image", b"image", surroundings=_AROUND, kind="book"),
    PageContent(1, "", "image", b"image"),
    PageContent(1, "Red words.", emphasis=(Emphasis(0, 3, ("red",)),), unsure_layout=True),
)
