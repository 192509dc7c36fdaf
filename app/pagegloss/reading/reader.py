"""Decides how each page is read."""

from collections.abc import Sequence
from pathlib import Path

from pagegloss.errors import PageglossError
from pagegloss.models import JobOptions, PageContent
from pagegloss.reading.access import Source, in_worker


class PageReader:
    def __init__(
        self,
        path: Path,
        page_count: int,
        options: JobOptions,
        *,
        vision: bool,
        selected: Sequence[int],
        password: str | None,
    ) -> None:
        self._source = Source(path.absolute(), path.name, password)

    async def read(self, number: int) -> PageContent:
        try:
            text = await in_worker("document.text", self._source, number)
        except PageglossError as error:
            return PageContent(number, error=str(error))
        return PageContent(number, text, blank=not text)
