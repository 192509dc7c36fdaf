"""Small PDFs made on the spot."""

import html
from pathlib import Path

import pymupdf

SLIDE = (720, 540)
A4 = (595, 842)


def make_pdf(path: Path, pages: list[str], *, password: str | None = None, title: str = "") -> Path:
    """One slide for each text, in any script, shrunk to fit. "" makes a blank page."""
    document = pymupdf.open()
    for text in pages:
        page = document.new_page(width=SLIDE[0], height=SLIDE[1])
        box = pymupdf.Rect(50, 80, SLIDE[0] - 50, SLIDE[1] - 80)
        if text.isascii() and page.insert_textbox(box, text, fontsize=16) >= 0:
            continue
        page.insert_htmlbox(box, html.escape(text).replace("\n", "<br>"), css="* {font-size: 16px}")
    document.set_metadata({"title": title})
    return save(document, path, password=password)


def make_scan(path: Path, pages: list[str], *, turn: int = 0) -> Path:
    """Like `make_pdf`, but each page is only a picture, turned by `turn` degrees."""
    document = pymupdf.open()
    for original in pymupdf.open(stream=make_pdf(path, pages).read_bytes()):
        pixels = original.get_pixmap(matrix=pymupdf.Matrix(1.5, 1.5).prerotate(turn))
        page = document.new_page(width=pixels.width / 1.5, height=pixels.height / 1.5)
        page.insert_image(page.rect, pixmap=pixels)
    return save(document, path)


def make_pictures(path: Path, colours: list[tuple[float, float, float]], caption: str = "") -> Path:
    """One large disc a page, in each colour (red, green and blue from 0 to 1)."""
    document = pymupdf.open()
    for colour in colours:
        page = document.new_page(width=SLIDE[0], height=SLIDE[1])
        page.draw_circle((360, 300), 190, color=colour, fill=colour)
        page.insert_text((50, 70), caption, fontsize=24)
    return save(document, path)


def make_placed(path: Path, pages: list[list], size: tuple[float, float] = SLIDE) -> Path:
    """Each item of a page is (x, baseline, text, font size[, font name]), or a function that draws on it."""
    document = pymupdf.open()
    for items in pages:
        page = document.new_page(width=size[0], height=size[1])
        for item in items:
            if callable(item):
                item(page)
            else:
                x, y, text, points, font = (*item, "helv")[:5]
                page.insert_text((x, y), text, fontsize=points, fontname=font)
    return save(document, path)


def save(document, path: Path, *, password: str | None = None) -> Path:
    locked = {"encryption": pymupdf.PDF_ENCRYPT_AES_256, "user_pw": password, "owner_pw": "owner"}
    path.parent.mkdir(parents=True, exist_ok=True)
    document.subset_fonts()
    path.write_bytes(
        document.tobytes(garbage=1, deflate=True, no_new_id=True, **(locked if password else {}))
    )
    return path
