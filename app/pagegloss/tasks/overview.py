"""The overview of a document, from the notes on its pages."""

from collections.abc import Sequence

from pagegloss.errors import RequestError
from pagegloss.models import JobOptions, Model, PageContent, PageNote
from pagegloss.tasks.attempts import Asker
from pagegloss.tasks.notes import PageWriter
from pagegloss.tasks.templates import templates_for


async def write_overview(notes: Sequence[PageNote], options: JobOptions, model: Model) -> PageNote:
    asker = Asker(model, options, None)
    entry = templates_for(options.language).overview_entry
    text = "\n\n".join(entry.format(page=note.page, note=note.note) for note in notes if note.note)
    try:
        return asker.verdict(0, await PageWriter(asker, "overview").write(PageContent(0, text)))
    except RequestError as error:
        return asker.failure(0, error)
