"""Widens pages in place and draws a panel in the new space.

A page keeps its object, rotation and coordinates, so its annotations and every link and bookmark to
it stay right without being touched. PyMuPDF's own page calls are too slow or lose them; these are
MuPDF's object calls.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import pymupdf
from pymupdf import Matrix, Rect, mupdf

get, put, graft = mupdf.pdf_dict_gets, mupdf.pdf_dict_puts, mupdf.pdf_graft_mapped_object


def items(array: Any) -> list[Any]:
    return [mupdf.pdf_array_get(array, index) for index in range(mupdf.pdf_array_len(array))]


def name_of(dictionary: Any, key: str) -> str:
    return str(mupdf.pdf_to_name(get(dictionary, key)))


def copy_of(dictionary: Any) -> Any:
    """Saving renumbers references in place, so no two objects may share a nested dictionary."""
    return mupdf.pdf_deep_copy_obj(mupdf.pdf_resolve_indirect(dictionary))


def separate_pages(document: Any) -> dict[int, Any]:
    """Every page's object by number, each one distinct and inheriting nothing from the page tree."""
    pdf = mupdf.pdf_specifics(document.this)
    pages, seen = {}, set()
    for index in range(document.page_count):
        page = mupdf.pdf_lookup_page_obj(pdf, index)
        if not mupdf.pdf_is_dict(page):
            # Viewers show a damaged page as a blank one.
            page = mupdf.pdf_add_new_dict(pdf, 4)
            put(page, "Type", mupdf.pdf_new_name("Page"))
        mupdf.pdf_flatten_inheritable_page_items(page)
        if mupdf.pdf_is_dict(resources := get(page, "Resources")) and not mupdf.pdf_is_indirect(resources):
            put(page, "Resources", mupdf.pdf_add_object(pdf, copy_of(resources)))
        if mupdf.pdf_to_num(page) in seen:
            page = mupdf.pdf_add_object(pdf, copy_of(page))
        seen.add(mupdf.pdf_to_num(page))
        pages[index + 1] = page
    return pages


def geometry(page: Any) -> tuple[Rect, Matrix]:
    """What a viewer shows, from its top left corner, and the way from there to the page's coordinates."""
    box, to_view = mupdf.FzRect(), mupdf.FzMatrix()
    mupdf.pdf_page_obj_transform(page, box, to_view)
    matrix = Matrix(to_view.a, to_view.b, to_view.c, to_view.d, to_view.e, to_view.f)
    return Rect(box) * matrix, ~matrix


def _numbers(values: Any) -> str:
    return " ".join(f"{value:.6f}" for value in values)


class Typeset(NamedTuple):
    """One note, as page objects of another PyMuPDF document."""

    document: Any
    pages: list[Any]
    continued: Any  # the word to lay over each page but the first


class Binder:
    """Puts typeset notes into `document`."""

    def __init__(self, document: Any) -> None:
        self.pdf = mupdf.pdf_specifics(document.this)
        # One for each document of notes, so that its fonts are copied once.
        self._grafts: dict[Any, Any] = defaultdict(lambda: mupdf.pdf_new_graft_map(self.pdf))
        self._closing = self._stream("\nQ Q Q Q\n")

    def parse(self, source: str) -> Any:
        return pymupdf.JM_pdf_obj_from_str(self.pdf, source)

    def array(self, members: list[Any]) -> Any:
        array = mupdf.pdf_new_array(self.pdf, len(members))
        for member in members:
            mupdf.pdf_array_push(array, member)
        return array

    def beside(self, page: Any, note: Typeset, scale: float) -> list[Any]:
        """`page` with the first panel page at its right, then a copy of it for each further one."""
        view, to_page = geometry(page)
        self._confine_annotations(page, view * to_page)
        sheets = [page, *(self._copy(page) for _ in note.pages[1:])]
        for index, sheet in enumerate(sheets):
            self._draw(sheet, view, to_page, note, index, scale)
        return sheets

    def alone(self, note: Typeset, scale: float) -> list[Any]:
        sheets = [mupdf.pdf_add_object(self.pdf, self.parse("<</Type/Page/Rotate 0>>")) for _ in note.pages]
        to_page = Matrix(1, 0, 0, -1, 0, geometry(note.pages[0])[0].height * scale)
        for index, sheet in enumerate(sheets):
            self._draw(sheet, Rect(0, 0, 0, 0), to_page, note, index, scale)
        return sheets

    def _draw(self, sheet: Any, view: Rect, to_page: Matrix, note: Typeset, index: int, scale: float) -> None:
        panel, grafts = note.pages[index], self._grafts[note.document]
        size = geometry(panel)[0]
        placement = Matrix(scale, 0, 0, -scale, view.x1, size.height * scale) * to_page
        drawing = f"/{self._offer(panel, sheet, grafts)} Do"
        if index:
            rise = size.height - geometry(note.continued)[0].height
            drawing += f" 1 0 0 1 0 {rise:.3f} cm /{self._offer(note.continued, sheet, grafts)} Do"

        # The panel goes first and the clip is saved over again, in case the page's q and Q do not pair.
        crop = view * to_page
        clip = _numbers((crop.x0, crop.y0, crop.width, crop.height))
        opening = self._stream(f"q {_numbers(placement)} cm {drawing} Q q {clip} re W n q q q\n")
        contents = get(sheet, "Contents")
        original = [contents] if mupdf.pdf_is_stream(contents) else items(contents)
        put(sheet, "Contents", self.array([opening, *original, self._closing]))

        whole = Rect(0, 0, view.x1 + size.width * scale, max(view.y1, size.height * scale - 0.01))
        put(sheet, "MediaBox", self.parse(f"[{_numbers(whole * to_page)}]"))
        for stale in ("CropBox", "TrimBox", "BleedBox", "ArtBox", "Thumb"):
            mupdf.pdf_dict_dels(sheet, stale)
        if links := [self._link(link, placement, grafts) for link in items(get(panel, "Annots"))]:
            put(sheet, "Annots", self.array(items(get(sheet, "Annots")) + links))

    def _offer(self, panel: Any, sheet: Any, grafts: Any) -> str:
        """Make a page of the panels something that `sheet` can draw, and return its name there."""
        form = graft(grafts, get(panel, "Contents"))
        put(form, "Subtype", mupdf.pdf_new_name("Form"))
        put(form, "BBox", graft(grafts, get(panel, "MediaBox")))
        put(form, "Resources", graft(grafts, get(panel, "Resources")))
        name = f"Pagegloss{mupdf.pdf_to_num(form)}"
        holder = sheet
        for key in ("Resources", "XObject"):
            # It may also be there and be null, or refer to an object that is gone.
            if not mupdf.pdf_is_dict(get(holder, key)):
                put(holder, key, self.parse("<<>>"))
            holder = get(holder, key)
        put(holder, name, form)
        return name

    def _stream(self, operators: str, dictionary: str = "<<>>") -> Any:
        buffer = mupdf.fz_new_buffer_from_copied_data(operators.encode())
        return mupdf.pdf_add_stream(self.pdf, buffer, self.parse(dictionary), 0)

    def _link(self, link: Any, placement: Matrix, grafts: Any) -> Any:
        area = Rect(mupdf.pdf_to_rect(get(link, "Rect"))) * placement
        moved = self.parse(f"<</Type/Annot/Subtype/Link/Border[0 0 0]/Rect[{_numbers(area)}]>>")
        put(moved, "A", graft(grafts, get(link, "A")))
        return mupdf.pdf_add_object(self.pdf, moved)

    def _copy(self, page: Any) -> Any:
        """Shares the page's content. An annotation may be on one page only, and a field filled in once."""
        sheet = copy_of(page)
        copies = []
        for annotation in items(get(page, "Annots")):
            kind = name_of(annotation, "Subtype")
            if kind == "Popup" or (kind == "Widget" and not mupdf.pdf_is_dict(get(annotation, "AP"))):
                continue
            copy = copy_of(annotation)
            for key in ("P", "Popup", "Parent", "IRT", "NM", "StructParent"):
                mupdf.pdf_dict_dels(copy, key)
            if kind == "Widget":
                put(copy, "Subtype", mupdf.pdf_new_name("Stamp"))
            copies.append(mupdf.pdf_add_object(self.pdf, copy))
        put(sheet, "Annots", self.array(copies))
        for key in ("StructParents", "B"):
            mupdf.pdf_dict_dels(sheet, key)
        return mupdf.pdf_add_object(self.pdf, sheet)

    def _confine_annotations(self, page: Any, crop: Rect) -> None:
        """What the page's edge hid of them would now lie over the note."""
        annotations = items(get(page, "Annots"))
        if not annotations:
            return
        kept = []
        for annotation in filter(mupdf.pdf_is_dict, annotations):
            area = Rect(mupdf.pdf_to_rect(get(annotation, "Rect")))
            if name_of(annotation, "Subtype") != "Popup" and not area.is_empty and area not in crop:
                if not area.intersects(crop):
                    continue
                self._trim(annotation, area, area & crop)
            kept.append(annotation)
        put(page, "Annots", self.array(kept))

    def _trim(self, annotation: Any, area: Rect, visible: Rect) -> None:
        look = mupdf.pdf_dict_getp(annotation, "AP/N")
        if mupdf.pdf_is_stream(look):
            box = mupdf.pdf_to_rect(get(look, "BBox"))
            drawn = Rect(mupdf.fz_transform_rect(box, mupdf.pdf_to_matrix(get(look, "Matrix"))))
            if drawn.is_empty:
                return
            operators = f"{_numbers(drawn.torect(area))} cm /Whole Do"
            trimmed = self._stream(operators, f"<</Subtype/Form/BBox[{_numbers(visible)}]>>")
            mupdf.pdf_dict_putp(trimmed, "Resources/XObject/Whole", look)
            put(annotation, "AP", self.parse(f"<</N {mupdf.pdf_to_num(trimmed)} 0 R>>"))
        elif name_of(annotation, "Subtype") != "Link":
            return
        put(annotation, "Rect", self.parse(f"[{_numbers(visible)}]"))
