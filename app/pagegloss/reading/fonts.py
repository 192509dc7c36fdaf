"""What the names of a page's fonts say about them."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import pymupdf

_MATHS_FONT = re.compile(r"(?i)math|^(cm|ms|lm|tx|px|rtx|mt)(mi|sy|ex|am|bm|bsy)|^symbol|stix|mt ?extra")
SYMBOL_FONT = re.compile(r"(?i)symb|dingbat|w(ing|eb)ding|awesome|icon|emoji")
_MONO_FONT = re.compile(
    r"(?i)mono(?!type)|nimbusmon|lucidacons|courier|consol|menlo|monaco|code|typewriter|(cm|sf|tx)\w?tt"
)
_BOLD_FONT = re.compile(r"(?i)bold|^(cm|sf)(\w{0,2}bx|mib)")
# Chinese is stressed by a change from Song to Hei or Kai. Their names come as bytes, in either encoding.
_HEI, _KAI = (
    "|".join(name.encode(codec).decode("latin-1") for codec in ("gbk", "utf-8")) for name in ("黑体", "楷体")
)
_HEAVY_FONT = re.compile(
    rf"(?i)black|heavy|demi(?!light)|-medi(ital)?$|^sf[bs]x|(sim|fandol|gb|st)hei|{_HEI}"
)
_SLANTED_FONT = re.compile(rf"(?i)ital|obli|-\w*it$|^(cm|sf)(\w?\w?(ti|sl)|ssi|si)\d|kai|{_KAI}")
_EXTENSION_FONT = re.compile(r"(?i)cmex|mathextension")
_NAMELESS = re.compile(r"Type3 \((\d+) 0 R\)")
_BOLD_WEIGHT = 600


pymupdf.TOOLS.set_subset_fontnames(True)


class Kind(NamedTuple):
    mono: bool
    bold: bool
    heavy: bool
    italic: bool
    maths: bool
    extension: bool


@lru_cache(maxsize=1024)
def kind_of(font: str, flags: int = 0) -> Kind:
    bold = bool(_BOLD_FONT.search(font))
    return Kind(
        mono=bool(flags & pymupdf.TEXT_FONT_MONOSPACED or _MONO_FONT.search(font))
        and "GlyphLess" not in font,
        bold=bold,
        heavy=bold or bool(flags & pymupdf.TEXT_FONT_BOLD or _HEAVY_FONT.search(font)),
        italic=bool(flags & pymupdf.TEXT_FONT_ITALIC or _SLANTED_FONT.search(font)),
        maths=bool(_MATHS_FONT.search(font)),
        extension=bool(_EXTENSION_FONT.search(font)),
    )


@lru_cache(maxsize=1024)
def face_of(font: str, *, wide: bool) -> str:
    """Subsets of a font may differ in how they name their glyphs, so each is a face of its own.

    But TeX spreads one Chinese typeface over dozens of numbered fonts.
    """
    return without_subset(font)[:-2] if wide else font


def without_subset(font: str) -> str:
    return font[7:] if font[6:7] == "+" else font


def type3_names(fonts: Collection[str], document: pymupdf.Document) -> dict[str, str]:
    """A browser prints variable fonts and imitation bold as Type 3 fonts, which MuPDF leaves nameless."""
    found = {}
    for match in filter(None, map(_NAMELESS.fullmatch, fonts)):
        name, weight, slant = (
            document.xref_get_key(int(match[1]), f"FontDescriptor/{key}")[1]
            for key in ("FontName", "FontWeight", "ItalicAngle")
        )
        if name.startswith("/"):
            name = without_subset(name[1:])
            # Only thickened glyphs are drawn so when the font itself is on the page.
            is_bold = name in map(without_subset, fonts) or (
                weight.isdecimal() and int(weight) >= _BOLD_WEIGHT
            )
            found[match[0]] = name + "-Bold" * is_bold + "-Italic" * (slant not in ("0", "null"))
    return found
