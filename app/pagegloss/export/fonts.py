"""Fonts for whatever scripts the notes use, taken from PyMuPDF so that none need be installed."""

import struct
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import pymupdf
from pymupdf import mupdf

_OPENTYPE = (b"OTTO", b"\0\1\0\0")


def provide_fonts(characters: Iterable[str], folder: Path) -> set[str]:
    """Write the fonts that `characters` need to `folder`, and return the characters that have none."""
    latin = mupdf.fz_new_base14_font("Times-Roman")
    fonts = {}
    missing = set()
    for character in sorted(characters):
        is_visible = not (
            unicodedata.category(character) in ("Cf", "Zs") or "\ufe00" <= character <= "\ufe0f"
        )
        if character.isascii() or not is_visible:
            continue
        glyph, font = mupdf.fz_encode_character_with_fallback(latin, ord(character), 0, 0)
        if glyph:
            fonts[mupdf.fz_font_name(font)] = font
        else:
            missing.add(character)
    for index, font in enumerate(fonts.values()):
        wrapper = pymupdf.Font("tiro")
        wrapper.this = font
        # The others are PostScript's standard fonts, whose characters Typst's own fonts have.
        if (data := wrapper.buffer).startswith(_OPENTYPE):
            (folder / f"{index}.otf").write_bytes(_with_postscript_name(bytearray(data)))
    # Punctuation such as the Arabic comma belongs to no script, so it is only found this way.
    return {c for c in missing if not any(mupdf.fz_encode_character(font, ord(c)) for font in fonts.values())}


def _with_postscript_name(font: bytearray) -> bytearray:
    """Typst cannot embed a font without one, and the CJK font has only a family and a style name."""
    table = struct.unpack_from(">I", font, font.index(b"name", 12) + 8)[0]
    count = struct.unpack_from(">H", font, table + 2)[0]
    if count == 2:
        family, style = table + 6, table + 18
        font[style : style + 12] = font[family : family + 12]
        struct.pack_into(">H", font, style + 6, 6)
    return font
