"""Pages that need OCR, or whose text layer must be checked against it. The work is done in a worker."""

from pagegloss.models.pages import ReadMode
from pagegloss.reading.access import PdfFile, in_worker
from pagegloss.reading.page import UNKNOWN, Ink, PageText, Scan, amount

# Raise this whenever the same scan would be read differently: saved readings are keyed by it.
SCANS_VERSION = 2
# A newspaper's page holds twenty times the words of a book's.
_TIMEOUT_S = 900
_MARGIN = 0.07


def needs_ocr(page: PageText, ink: Ink, mode: ReadMode) -> bool:
    """Also true when the layer only needs checking."""
    if mode in ("text", "ocr"):
        return mode == "ocr"
    unnamed = any(UNKNOWN in run.text or run.misnamed for run in page.runs)
    return bool(page.doubtful) or unnamed or ink.scanned or (mode == "auto" and lacks_text(page, ink))


def lacks_text(page: PageText, ink: Ink) -> bool:
    """A few labels in a figure are not worth the time, when the rest of the page is typed."""
    typed = amount(page.runs)
    if not typed:
        return ink.marked
    # Sideways writing does not look like lettering, and a download stamp is no text layer.
    only_stamped = all(not _MARGIN < run.middle / page.height < 1 - _MARGIN or run.turn for run in page.runs)
    return ink.lettering > max(12, 0.5 * typed) or (only_stamped and ink.figure > 0.3)


async def read_scan(file: PdfFile, page: PageText, ink: Ink, mode: ReadMode) -> Scan:
    """`page` is the whole text layer, with its headers and footers."""
    scan: Scan = await in_worker("scans.ocr.read", file, page, ink, mode, lane="ocr", timeout_s=_TIMEOUT_S)
    return scan
