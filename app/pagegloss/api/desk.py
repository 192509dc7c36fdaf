"""What a reader does with the library: look at a page, ask, redo, edit, import, export and delete."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pagegloss.api.options import job_options
from pagegloss.api.processor import PDFProcessor
from pagegloss.config import Settings
from pagegloss.errors import InputError
from pagegloss.export import unique_stems
from pagegloss.jobs.controller import controller
from pagegloss.jobs.exporting import Output, document_notes, export_notes
from pagegloss.jobs.forecast import Forecast, forecast
from pagegloss.jobs.ingest import Source, conversion_warnings, ingest, open_reader, source_of
from pagegloss.jobs.job import Job
from pagegloss.jobs.notes_job import NotesJob
from pagegloss.jobs.page import Pipeline, Plan
from pagegloss.jobs.runtime import runtime
from pagegloss.jobs.selection import Pages, pages_as_text, select_pages
from pagegloss.library import Document, Edition, Entry, Redo, SavedJob
from pagegloss.messages import say
from pagegloss.models.engines import ModelInfo
from pagegloss.models.notes import Card, DocumentNotes, PageNote
from pagegloss.models.options import Depth, JobOptions
from pagegloss.models.pages import Area, Heading, Reading
from pagegloss.reading import outline, release, render_page
from pagegloss.reading.fingerprints import page_texts
from pagegloss.study import editing, importing, page_requests
from pagegloss.study.transcripts import RepairedTranscript, repair_transcript


class Desk:
    """Blocking calls, for any thread but the runtime's. Those that need a model return a Job."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.processor = PDFProcessor(settings)
        self.settings, self.library = self.processor.settings, self.processor.library

    # Documents

    def add(self, source: Source, course: str | None = None) -> Document:
        """Take a file into the library, and into the course of this name. Its password is kept until exit."""
        return runtime.run(ingest(source, self.library, course))

    def warnings(self, document: Document) -> list[str]:
        """Where its pages may differ from those of the file that it was converted from."""
        return conversion_warnings(document, self.library)

    def find(self, prefix: str) -> Document | None:
        """The document, of any version, whose id begins like this."""
        return self.library.document_beginning(prefix)

    def source(self, document: Document) -> Source:
        return source_of(document)

    def locked(self, document: Document) -> bool:
        return document.encrypted and document.id not in runtime.passwords

    def unlock(self, document: Document, password: str) -> None:
        self.add(replace(source_of(document), password=password))

    def delete(self, document: Document) -> None:
        """Remove one version of a document, with its notes, for good. Jobs go on with their other files."""
        for job in self.processor.jobs():
            self.processor.withdraw(job, document)
        runtime.passwords.pop(document.id, None)
        runtime.run(release(document.path))
        self.library.delete_document(document.id)

    # Pages

    def picture(self, document: Document, page: int, width: int, area: Area | None = None) -> bytes:
        password = runtime.passwords.get(document.id)
        return runtime.run(render_page(document.path, page, width=width, password=password, area=area))

    def reading(self, document: Document, page: int) -> Reading:
        return runtime.run(open_reader(self.library, document, JobOptions()).reading(page))

    def outline(self, document: Document) -> tuple[Heading, ...]:
        return runtime.run(outline(document.path, password=runtime.passwords.get(document.id)))

    def texts(self, document: Document) -> dict[int, str]:
        """Each page's text as it was read, or else its bare text layer. Nothing is read by OCR for this."""
        read = self.library.readings(document.id).latest("text")
        if len(read) == document.page_count:
            return read
        return runtime.run(page_texts(document.path, runtime.passwords.get(document.id))) | read

    def plan(self, edition: Edition, page: int) -> Plan:
        """The page as the model was shown it, since its image and surroundings are not stored."""
        shown = self.library.page(edition, page)
        model = ModelInfo(edition.model, "", vision=bool(shown and shown.note.read_as == "image"))
        document = self.library.existing_document(edition.document)
        return runtime.run(Pipeline(self.library, document, edition.options, model, [page]).plan(page))

    def look_at(self, document: Document, page: int) -> None:
        """This page's note is the next that any job asks for. For a step, that of its complete slide is."""
        jobs = self.processor.running_jobs()
        for file in (file for job in jobs for file in job.files if file.states.get(page) == "merged"):
            if file.edition and file.edition.document == document.id:
                page = self.library.steps(file.edition).get(page, page)
        controller.put_first((document.id, page))
        for job in jobs:
            runtime.loop.call_soon_threadsafe(job.notice_focus)

    # Jobs

    def remote_host(self) -> str | None:
        """Where these settings would send pages, if that is not this machine. Nobody is asked."""
        from pagegloss.engines import server
        from pagegloss.engines.ray import address

        if self.settings.llm_provider == "ray":
            return address.remote_host(self.settings.ray_address or address.LOCAL)
        return server.remote_host(self.settings)

    def start(
        self,
        documents: Sequence[Document],
        options: JobOptions,
        pages: Pages = None,
        redo: Redo | None = None,
    ) -> NotesJob:
        """Refuses at once a selection that no document has."""
        longest = max(documents, key=lambda document: document.page_count)
        select_pages(pages_as_text(pages), longest.page_count, longest.name)
        return self.processor.submit([*map(source_of, documents)], options, pages=pages, redo=redo)

    def forecast(
        self, documents: Sequence[Document], options: JobOptions, pages: Pages = None
    ) -> Job[Forecast]:
        request = SavedJob(options, pages_as_text(pages))
        return Job(self.settings, partial(forecast, [*map(source_of, documents)], request))

    def redo(
        self, edition: Edition, page: int, instruction: str = "", depth: Depth | None = None
    ) -> Job[PageNote]:
        """Write one page's note again. The note or edit that it replaces stays in the history."""
        options = replace(edition.options, depth=depth, max_tokens=None) if depth else edition.options
        return page_requests.redo(self.settings, edition, page, options, instruction.strip())

    def ask(
        self,
        about: Edition | Document,
        page: int,
        question: str,
        passage: str | None = None,
        area: Area | None = None,
        language: str | None = None,
        translate: bool = False,
    ) -> Job[PageNote]:
        """A question about one page, or about part of it. The answer is kept in `library.questions`."""
        if isinstance(about, Document):
            document, options = about, job_options(language=language)
        else:
            document, options = self.library.existing_document(about.document), about.options
        asked = page_requests.Question(question, passage or "", area, translate)
        return page_requests.ask(self.settings, document, page, asked, options)

    def repair_transcript(self, text: str, name: str) -> Job[RepairedTranscript]:
        return repair_transcript(text, name, self.settings)

    # Notes

    def notes(self, edition: Edition) -> DocumentNotes:
        return document_notes(self.library, self.library.edition(edition.id))

    def to_review(self, course: int | None = None) -> list[tuple[Document, Edition, list[int]]]:
        """Flagged and failed pages, and repairs, that nobody has looked at."""
        return [
            (document, edition, pages)
            for document in self.library.documents(course)
            for edition in self.library.editions(document.id)
            if (pages := self.library.pages_to_check(edition))
        ]

    def edit(self, edition: Edition, page: int, text: str | None) -> None:
        """Replace a note with the user's own words. None, or no words, brings the model's note back."""
        editing.edit(self.library, edition, page, text)

    def edit_cards(self, edition: Edition, page: int, cards: Sequence[Card]) -> None:
        editing.edit_cards(self.library, edition, page, cards)

    def decide(self, edition: Edition, page: int, rejected_edits: Collection[int]) -> None:
        """Undo a repair's edits at these positions, and apply its others."""
        editing.decide(self.library, edition, page, rejected_edits)

    def approve(self, edition: Edition, page: int, rejected_edits: Collection[int] | None = None) -> None:
        """Mark the note that is shown as checked, or dismiss a failed page."""
        editing.approve(self.library, edition, page, rejected_edits)

    def restore(self, edition: Edition, entry: Entry) -> None:
        """Show an entry of `library.history` again."""
        self.library.choose(entry.id)

    def restore_batch(self, edition: Edition, key: str) -> None:
        """Show the notes of one of `library.batches` again, except over the user's own words."""
        shown = self.library.notes(edition)
        for page, entry in self.library.batch(edition, key).items():
            if entry.note.status != "failed" and not (page in shown and shown[page].author == "user"):
                self.library.choose(entry.id)

    def remove_notes(self, edition: Edition, batch: str | None = None) -> None:
        """Delete one of `library.batches` for good, or the whole edition with its edits."""
        for job in self.processor.jobs():
            if any(file.edition and file.edition.id == edition.id for file in job.files):
                self.processor.withdraw(job, self.library.existing_document(edition.document))
        if batch:
            self.library.delete_batch(edition, batch)
        if not batch or not self.library.statuses(edition):
            self.library.delete_edition(edition)

    def import_notes(self, document: Document, text: str, name: str) -> tuple[Edition, list[str]]:
        """Add the notes of a JSON file. Also gives what looks doubtful about them."""
        return runtime.run(importing.import_notes(self.library, document, text, name))

    def export(self, editions: Sequence[Edition], output: Output) -> list[Path]:
        """Every file written. Editions without a note are left out."""
        sets = [(edition, self.notes(edition)) for edition in editions]
        sets = [(edition, notes) for edition, notes in sets if any(page.note for page in notes.pages)]
        if not sets:
            raise InputError(
                say("nothing_to_export", "No page has a note yet."),
                say("nothing_to_export_remedy", "Write some notes first."),
            )
        written = []
        for (edition, notes), stem in zip(sets, _stems([notes for _, notes in sets]), strict=True):
            document = self.library.existing_document(edition.document)
            written += runtime.run(export_notes(self.library, document, notes, output, stem)).paths
        return written


def _stems(sets: Sequence[DocumentNotes]) -> list[str]:
    """Two kinds of notes on one document are told apart by task and language."""
    kinds = {(notes.source, notes.task, notes.language) for notes in sets}
    several = {name for name, count in Counter(name for name, _, _ in kinds).items() if count > 1}
    return unique_stems(
        [
            f"{unique_stems([each.source])[0]} {each.task} {each.language}.pdf"
            if each.source in several
            else each.source
            for each in sets
        ]
    )
