"""The page's text with misread words mended. The work is done in `tasks/repair/`."""

from collections.abc import Callable

from pagegloss.errors import RequestError
from pagegloss.messages import say
from pagegloss.models.engines import Model, Request
from pagegloss.models.notes import PageNote, Status
from pagegloss.models.pages import PageContent
from pagegloss.tasks.base import Task
from pagegloss.tasks.repair import REVISION, repair_request, repair_text


class Repair(Task):
    label = say("task_repair", "Repair")
    description = say("task_repair_purpose", "Mends OCR errors in each page's text. You can reject any edit.")
    rank = 45
    revision = REVISION
    whole_page = True
    skips_title_slides = False
    uses_context = False
    uses_language = False
    has_edits = True

    def page_text(self, page: PageContent) -> str:
        """Edits point into the plain text."""
        return page.text

    def first_request(self, page: PageContent) -> Request:
        return repair_request(page.text, None, self.options)

    async def write(
        self,
        page: PageContent,
        model: Model,
        on_draft: Callable[[str], None] | None = None,
        instruction: str | None = None,
        attempt: int = 0,
    ) -> PageNote:
        try:
            if not page.text.strip():
                raise RequestError(
                    say("repair_page_no_text", "This page has no text to repair."),
                    say("repair_page_use_ocr", "Read it with OCR instead (--read ocr)."),
                )
            repair = await repair_text(page.text, model, options=self.options)
        except RequestError as error:
            return self.asker(model, None).failure(page.number, error, page.read_as)
        status: Status = "review" if repair.flags else "done"
        return PageNote(
            page.number,
            status,
            repair.text,
            page.read_as,
            repair.flags,
            usage=repair.usage,
            edits=repair.edits,
        )
