"""Widens pages in place and draws a panel in the new space.

A page keeps its object, rotation and coordinates, so its annotations and every link and bookmark to
it stay right without being touched. PyMuPDF's own page calls are too slow or lose them; these are
MuPDF's object calls.
"""

from typing import Any

import pymupdf
from pymupdf import Matrix, Rect, mupdf

get, put = mupdf.pdf_dict_gets, mupdf.pdf_dict_puts


def items(array: Any) -> list[Any]:
    return [mupdf.pdf_array_get(array, index) for index in range(mupdf.pdf_array_len(array))]


def name_of(dictionary: Any, key: str) -> str:
    return str(mupdf.pdf_to_name(get(dictionary, key)))


def geometry(page: Any) -> tuple[Rect, Matrix]:
    """What a viewer shows, from its top left corner, and the way from there to the page's coordinates."""
    box, to_view = mupdf.FzRect(), mupdf.FzMatrix()
    mupdf.pdf_page_obj_transform(page, box, to_view)
    matrix = Matrix(to_view.a, to_view.b, to_view.c, to_view.d, to_view.e, to_view.f)
    return Rect(box) * matrix, ~matrix


def _numbers(values: Any) -> str:
    return " ".join(f"{value:.6f}" for value in values)


class Binder:
    """Puts pages of `panels` into `document`."""

    def __init__(self, document: Any, panels: Any) -> None:
        self.pdf = mupdf.pdf_specifics(document.this)
        self._panels = mupdf.pdf_specifics(panels.this)
        self._grafts = mupdf.pdf_new_graft_map(self.pdf)

    def parse(self, source: str) -> Any:
        return pymupdf.JM_pdf_obj_from_str(self.pdf, source)

    def array(self, members: list[Any]) -> Any:
        array = mupdf.pdf_new_array(self.pdf, len(members))
        for member in members:
            mupdf.pdf_array_push(array, member)
        return array

    def beside(self, page: Any, panel_pages: range, scale: float) -> list[Any]:
        """`page` with the first panel page at its right, then a copy of it for each further one."""
        view, to_page = geometry(page)
        self._confine_annotations(page, view * to_page)
        sheets = [page, *(self._copy(page) for _ in panel_pages[1:])]
        for sheet, panel_page in zip(sheets, panel_pages, strict=True):
            self._draw(sheet, view, to_page, panel_page, scale)
        return sheets

    def alone(self, panel_page: int, scale: float) -> Any:
        sheet = mupdf.pdf_add_object(self.pdf, self.parse("<</Type/Page/Rotate 0>>"))
        height = geometry(mupdf.pdf_lookup_page_obj(self._panels, panel_page))[0].height * scale
        self._draw(sheet, Rect(0, 0, 0, 0), Matrix(1, 0, 0, -1, 0, height), panel_page, scale)
        return sheet

    def _draw(self, sheet: Any, view: Rect, to_page: Matrix, panel_page: int, scale: float) -> None:
        panel = mupdf.pdf_lookup_page_obj(self._panels, panel_page)
        size = geometry(panel)[0]
        placement = Matrix(scale, 0, 0, -scale, view.x1, size.height * scale) * to_page
        form = self._graft(get(panel, "Contents"))
        put(form, "Subtype", mupdf.pdf_new_name("Form"))
        put(form, "BBox", self.parse(f"[{_numbers(size)}]"))
        put(form, "Resources", self._graft(get(panel, "Resources")))
        name = f"Pagegloss{mupdf.pdf_to_num(form)}"
        mupdf.pdf_dict_putp(sheet, f"Resources/XObject/{name}", form)

        # The panel goes first and the clip is never saved, so no unbalanced q or Q can disturb them.
        crop = view * to_page
        clip = _numbers((crop.x0, crop.y0, crop.width, crop.height))
        opening = self._stream(f"q {_numbers(placement)} cm /{name} Do Q {clip} re W n\n")
        contents = get(sheet, "Contents")
        original = [contents] if mupdf.pdf_is_stream(contents) else items(contents)
        put(sheet, "Contents", self.array([opening, *original]))

        whole = Rect(0, 0, view.x1 + size.width * scale, max(view.y1, size.height * scale - 0.01))
        put(sheet, "MediaBox", self.parse(f"[{_numbers(whole * to_page)}]"))
        for stale in ("CropBox", "TrimBox", "BleedBox", "ArtBox", "Thumb"):
            mupdf.pdf_dict_dels(sheet, stale)
        if links := [self._link(link, placement) for link in items(get(panel, "Annots"))]:
            put(sheet, "Annots", self.array(items(get(sheet, "Annots")) + links))

    def _graft(self, value: Any) -> Any:
        return mupdf.pdf_graft_mapped_object(self._grafts, value)

    def _stream(self, operators: str, dictionary: str = "<<>>") -> Any:
        buffer = mupdf.fz_new_buffer_from_copied_data(operators.encode())
        return mupdf.pdf_add_stream(self.pdf, buffer, self.parse(dictionary), 0)

    def _link(self, link: Any, placement: Matrix) -> Any:
        area = Rect(mupdf.pdf_to_rect(get(link, "Rect"))) * placement
        moved = self.parse(f"<</Type/Annot/Subtype/Link/Border[0 0 0]/Rect[{_numbers(area)}]>>")
        put(moved, "A", self._graft(get(link, "A")))
        return mupdf.pdf_add_object(self.pdf, moved)

    def _copy(self, page: Any) -> Any:
        """Shares the page's content. An annotation may be on one page only, and a field filled in once."""
        sheet = mupdf.pdf_copy_dict(page)
        copies = []
        for annotation in items(get(page, "Annots")):
            kind = name_of(annotation, "Subtype")
            if kind == "Popup" or (kind == "Widget" and not mupdf.pdf_is_dict(get(annotation, "AP"))):
                continue
            copy = mupdf.pdf_copy_dict(annotation)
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
