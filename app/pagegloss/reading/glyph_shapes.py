"""Compares the outlines that a page draws with the letters that its fonts call them."""

import string
from collections.abc import Collection, Sequence
from enum import IntEnum
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pymupdf
from numpy.typing import NDArray
from pymupdf import mupdf

from pagegloss.reading.fonts import face_of
from pagegloss.reading.painting import run_through

Letter = tuple[str, str]  # a face, as `face_of` names it, and a letter
Features = NDArray[np.float32]

_FACES = ("helv", "hebo", "heit", "hebi", "tiro", "tibo", "tiit", "tibi", "cour", "cobo", "coit")
_ALPHABET = string.digits + string.ascii_lowercase
# What some faces draw for these: an old-style 1, a slashed 0, an a of one storey, a round v.
_VARIANTS = {"1": "li", "l": "1i", "i": "1l", "0": "oø", "o": "0", "a": "α", "v": "υ"}
_SIDE, _MARGIN = 24, 2  # pixels
# Likeness runs from -1 to 1. The same letter in another face scores about 0.9, and another letter about 0.55.
_LEAST_LIKENESS, _CLEAR_LIKENESS, _CLEAR_LEAD = 0.7, 0.85, 0.08


class Verdict(IntEnum):
    SOUND = 0
    ODD = 1  # unlike its letter, as in an ornate face
    OTHER = 2  # plainly another letter


class _Glyph(NamedTuple):
    font: mupdf.FzFont
    number: int
    mirrored: bool = False  # it is defined upside down, and the page turns it over


def verdicts(shown: pymupdf.DisplayList, letters: Collection[Letter]) -> dict[Letter, Verdict]:
    """For those that the page draws with a glyph of their own."""
    finder = _Finder(letters)
    run_through(finder, shown)
    if not finder.found:
        return {}
    seen = zip(finder.found, _features(list(finder.found.values())), strict=True)
    return {key: _verdict(key[1], shape) for key, shape in seen}


def _verdict(letter: str, shape: Features) -> Verdict:
    if not shape.any() or not len(models := _models(letter.lower())):
        return Verdict.SOUND
    own = (models @ shape).max()
    if letter.isascii() and own < 1 - _CLEAR_LEAD:
        best = (_alphabet() @ shape).max()
        if best > max(_CLEAR_LIKENESS, own + _CLEAR_LEAD):
            return Verdict.OTHER
    return Verdict.ODD if own < _LEAST_LIKENESS else Verdict.SOUND


class _Finder(mupdf.FzDevice2):  # type: ignore[misc]
    """Extracted text does not say which glyph drew a letter, but a device is told."""

    def __init__(self, letters: Collection[Letter]) -> None:
        super().__init__()
        self.use_virtual_fill_text()
        self.found: dict[Letter, _Glyph] = {}
        self._wanted: dict[str, set[int]] = {}
        for face, letter in letters:
            self._wanted.setdefault(face, set()).add(ord(letter))

    def fill_text(self, _context: Any, text: Any, placing: Any, *_paint: Any) -> None:
        span = text.head
        while span:
            # Extracted text gives the bytes of a name as they are.
            name = mupdf.ll_fz_font_name(span.font).encode(errors="surrogateescape").decode("latin-1")
            for face in {face_of(name, wide=False), face_of(name, wide=True)}:
                if self._wanted.get(face):
                    self._search(mupdf.FzTextSpan(span), face, placing)
            span = span.next

    def _search(self, span: mupdf.FzTextSpan, face: str, placing: Any) -> None:
        wanted, count, own = self._wanted[face], span.m_internal.len, span.m_internal.trm
        for index in range(count):
            item = span.items(index)
            # The further letters of a ligature have no glyph.
            if (
                item.ucs in wanted
                and item.gid >= 0
                and (index + 1 == count or span.items(index + 1).gid >= 0)
            ):
                mirrored = (own.a * own.d - own.b * own.c) * (
                    placing.a * placing.d - placing.b * placing.c
                ) > 0
                self.found[face, chr(item.ucs)] = _Glyph(span.font(), item.gid, mirrored)
                wanted.remove(item.ucs)


@cache
def _font(name: str) -> mupdf.FzFont:
    return pymupdf.Font(name).this


@lru_cache(maxsize=4096)
def _models(letter: str) -> Features:
    """How it looks in the faces that come with MuPDF. Either case will do, for the sake of small capitals."""
    forms = {form for each in letter[:1] + _VARIANTS.get(letter, "") for form in (each, each.upper()[:1])}
    glyphs = [
        _Glyph(_font(face), number)
        for face in (_FACES if letter < "\u2000" else ("cjk",))
        for form in sorted(forms)
        if (number := mupdf.fz_encode_character(_font(face), ord(form))) > 0
    ]
    return _features(glyphs) if glyphs else np.zeros((0, 0), np.float32)


@cache
def _alphabet() -> Features:
    return np.concatenate([_models(letter) for letter in _ALPHABET])


def _features(glyphs: Sequence[_Glyph]) -> Features:
    """How much of the outline runs in each of eight directions, in each part of the glyph."""
    soft = _blur(_SIDE, 0.8) @ _drawn(glyphs) @ _blur(_SIDE, 0.8).T
    down, across = np.gradient(soft, axis=(1, 2))
    angles = np.arange(8, dtype=np.float32)[:, None, None, None] * np.float32(np.pi / 4)
    edges = np.maximum(across * np.cos(angles) + down * np.sin(angles) - 0.5 * np.hypot(across, down), 0)
    found = np.sqrt(_blur(8, 1.6) @ edges @ _blur(8, 1.6).T).swapaxes(0, 1).reshape(len(glyphs), -1)
    found -= found.mean(axis=1, keepdims=True)
    scaled: Features = found / (np.linalg.norm(found, axis=1, keepdims=True) + np.float32(1e-9))
    return scaled


@cache
def _blur(size: int, spread: float) -> Features:
    """Multiplied from both sides, it blurs a picture and shrinks it to `size` pixels a side."""
    middles = (np.arange(size)[:, None] + 0.5) * _SIDE / size - 0.5
    weights = np.exp(-((np.arange(_SIDE) - middles) ** 2) / (2 * spread**2))
    return np.where(weights > 1e-4, weights, 0).astype(np.float32)  # smaller numbers are slow to multiply


def _drawn(glyphs: Sequence[_Glyph]) -> Features:
    """Each stretched to fill its square, though a narrow one no more than twice."""
    text, unmoved, room = mupdf.FzText(), mupdf.FzMatrix(), _SIDE - 2 * _MARGIN
    for index, (font, number, mirrored) in enumerate(glyphs):
        ink = _ink(font, number)
        width, height = ink.x1 - ink.x0, ink.y1 - ink.y0
        if width > 0 and height > 0.25 * width:  # a mere dash would be stretched out of all likeness
            across, down = room / max(width, height / 2), room / height * (1 if mirrored else -1)
            x, y = _SIDE - across * (ink.x0 + ink.x1), (2 * index + 1) * _SIDE - down * (ink.y0 + ink.y1)
            mupdf.fz_show_glyph(
                text, font, mupdf.FzMatrix(across, 0, 0, down, x / 2, y / 2), number, *[0] * 5
            )
    grey = mupdf.fz_device_gray()
    sheet = mupdf.fz_new_pixmap(grey, _SIDE, _SIDE * len(glyphs), mupdf.FzSeparations(), 0)
    mupdf.fz_clear_pixmap_with_value(sheet, 255)
    device = mupdf.fz_new_draw_device(unmoved, sheet)
    mupdf.fz_fill_text(device, text, unmoved, grey, [0.0], 1, mupdf.FzColorParams())
    mupdf.fz_close_device(device)
    pixels = np.frombuffer(pymupdf.Pixmap("raw", sheet).samples, np.uint8).reshape(-1, _SIDE, _SIDE)
    return (255 - pixels).astype(np.float32) / np.float32(255)


def _ink(font: mupdf.FzFont, number: int) -> mupdf.FzRect:
    """A large font gives one box for all its glyphs, and a Type 3 font has no outlines."""
    unmoved = mupdf.FzMatrix()
    outline = mupdf.fz_outline_glyph(font, number, unmoved)
    if not outline.m_internal:
        return mupdf.fz_bound_glyph(font, number, unmoved)
    return mupdf.fz_bound_path(outline, mupdf.FzStrokeState(None), unmoved)
