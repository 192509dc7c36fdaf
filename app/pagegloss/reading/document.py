"""Opening PDFs in a worker process."""

from functools import lru_cache

import pymupdf

from pagegloss.errors import InputError, PasswordError
from pagegloss.reading.access import MAX_PAGES, PdfInfo, Source


@lru_cache(maxsize=8)
def open_pdf(source: Source) -> pymupdf.Document:
    try:
        document = pymupdf.open(source.path, filetype="pdf")
    except pymupdf.FileDataError as error:
        raise InputError(f"{source.name} is not a readable PDF.", "Download or export it again.") from error
    if document.is_encrypted and not document.authenticate(source.password or ""):
        raise PasswordError(f"{source.name} needs its password.", "Give it with --password.")
    return document


def inspect(source: Source) -> PdfInfo:
    document = open_pdf(source)
    if document.page_count > MAX_PAGES:
        raise InputError(f"{source.name} has more than {MAX_PAGES} pages.", "Split it into parts.")
    return PdfInfo(
        document.page_count,
        document.metadata["title"],
        pymupdf.open(source.path, filetype="pdf").is_encrypted,
    )


def text(source: Source, number: int) -> str:
    return str(open_pdf(source)[number - 1].get_text()).strip()
