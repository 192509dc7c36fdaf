"""PDF pages as a model will see them. PyMuPDF, NumPy and onnxruntime load only in worker processes."""

from pagegloss.reading.access import MAX_FILE_BYTES, MAX_PAGES, PdfInfo, inspect_pdf, render_page
from pagegloss.reading.reader import PageReader

# Raise this whenever the same page would be read differently: saved readings are keyed by it.
READING_VERSION = 3

__all__ = [
    "MAX_FILE_BYTES",
    "MAX_PAGES",
    "READING_VERSION",
    "PageReader",
    "PdfInfo",
    "inspect_pdf",
    "render_page",
]
