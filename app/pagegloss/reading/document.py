"""Opening PDFs in a worker process, and refusing those that cannot be read whole."""

import itertools
import re
from functools import lru_cache

import pymupdf

from pagegloss.errors import InputError, PasswordError
from pagegloss.files import for_mupdf
from pagegloss.reading.access import MAX_PAGES, PdfInfo, Source

_AGAIN = "Download or export it again."
_TAIL_BYTES = 2**20
_EMPTY_STREAM_BYTES = 32
_PAGES_BETWEEN_CLEANUPS = 64
_REFERENCE = re.compile(r"(\d+) 0 R\b")
_PLACEHOLDER_TITLE = re.compile(
    r"(?i)(untitled|none|unknown|title|presentation|document|slide|幻灯片|演示文稿)\s*\d*"
    r"|powerpoint (presentation|演示文稿)|microsoft \w+ - .*|.*\.(pdf|docx?|pptx?|dvi|tex|indd|odt|key)"
)

_loads = itertools.count(1)


def open_pdf(source: Source) -> pymupdf.Document:
    return _open(source)[0]


@lru_cache(maxsize=16)
def _open(source: Source) -> tuple[pymupdf.Document, bool]:
    not_pdf = InputError(f"{source.name} is not a PDF, or is damaged beyond repair.", _AGAIN)
    try:
        document = pymupdf.open(**for_mupdf(source.path))
    except pymupdf.FileDataError as error:
        raise not_pdf from error
    if not document.is_pdf:
        raise not_pdf
    locked = bool(document.is_encrypted)
    if locked and not source.password:
        raise PasswordError(f"{source.name} needs a password.", "Enter it, or give it with --password.")
    if locked and not document.authenticate(source.password):
        raise PasswordError(f"The password for {source.name} is wrong.", "Check it and try again.")
    try:
        len(document)
    except RuntimeError as error:  # its list of pages is broken
        raise not_pdf from error
    return document, locked


@lru_cache(maxsize=8)
def drawing(source: Source, number: int) -> pymupdf.DisplayList:
    """The page as it is displayed: rotated, cropped and with its annotations."""
    if next(_loads) % _PAGES_BETWEEN_CLEANUPS == 0:
        forget_images()
    document = open_pdf(source)
    if not 1 <= number <= document.page_count:
        raise InputError(f"{source.name} has no page {number}.")
    return document[number - 1].get_displaylist()


def forget_images() -> None:
    """Empty MuPDF's cache, which otherwise grows by hundreds of megabytes over a long document."""
    pymupdf.TOOLS.store_shrink(100)
    pymupdf.TOOLS.reset_mupdf_warnings()


def refuse_if_damaged(source: Source, number: int) -> None:
    """For a page that draws nothing: MuPDF shows one whose content it cannot unpack as blank."""
    document = open_pdf(source)
    for xref in document[number - 1].get_contents():
        packed = document.xref_stream_raw(xref) or b""
        if len(packed) > _EMPTY_STREAM_BYTES and not document.xref_stream(xref):
            raise InputError("This page's content is damaged.", _AGAIN)


def inspect(source: Source) -> PdfInfo:
    document, locked = _open(source)
    if document.page_count > MAX_PAGES:
        raise InputError(
            f"{source.name} has {document.page_count:,} pages, and the limit is {MAX_PAGES:,}.",
            "Split it into parts.",
        )
    if document.is_repaired and _lost_its_end(source, document):
        raise InputError(f"{source.name} is cut short, and part of its content is missing.", _AGAIN)
    if document.page_count == 0:
        raise InputError(f"{source.name} has no pages.", _AGAIN)
    return PdfInfo(document.page_count, title(source), locked)


def title(source: Source) -> str:
    given = " ".join((open_pdf(source).metadata["title"] or "").split())
    return "" if _PLACEHOLDER_TITLE.fullmatch(given) else "".join(filter(str.isprintable, given))


def _lost_its_end(source: Source, document: pymupdf.Document) -> bool:
    """MuPDF opens a truncated file and shows the lost pages as blank. A lost index alone is harmless."""
    with source.path.open("rb") as file:
        file.seek(max(0, source.size - _TAIL_BYTES))
        tail = file.read()
    if b"%%EOF" in tail[-2048:]:
        return False
    unfinished = tail.rpartition(b"endobj")[2]
    if b"/XRef" not in unfinished and (b" obj" in unfinished or len(unfinished) == _TAIL_BYTES):
        return True
    present: set[int] = set()
    wanted: set[int] = set()
    for xref in range(1, document.xref_length()):
        try:
            body = document.xref_object(xref, compressed=True)
        except (RuntimeError, pymupdf.mupdf.FzErrorBase):
            continue
        if body != "null":
            present.add(xref)
            wanted.update(map(int, _REFERENCE.findall(body)))
    return not wanted <= present
