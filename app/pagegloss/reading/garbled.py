"""Cheap signs that a text layer is not what the page shows. OCR of a few samples has the last word."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pagegloss.reading.fonts import SYMBOL_FONT
from pagegloss.reading.fragments import Fragment
from pagegloss.reading.page import UNKNOWN, Run

# Percentages, evened out over languages in Latin letters: only a cipher scores far worse on them.
_SHARES = "9 1.5 3.2 4 13 1.6 1.8 2.8 7.5 .6 1.3 4.5 3 7.2 7 2.4 .3 6.4 6.6 7.4 3.8 1.3 1.2 .3 1.3 .7"
_SURPRISE = {chr(ord("a") + i): -math.log(float(share) / 100) for i, share in enumerate(_SHARES.split())}
_USUAL_SURPRISE = 3.1
_WORD = re.compile(r"[^\W\d_]{3,}")
_HAN = re.compile("[\u3400-\u9fff]")
_SCRIPTS = ("A-Za-z", "\u0400-\u052f", "\u0530-\u08ff", "\u0900-\u1cff")
_SCRIPT = re.compile("|".join(f"([{letters}]+)" for letters in _SCRIPTS))
_ODD_LATIN = re.compile("[\xa1-\xff\u0180-\u02af]{3,}")
_SAMPLES = 3


def doubtful(fragments: Sequence[Fragment], runs: Sequence[Run]) -> tuple[Run, ...]:
    """The longest pieces in each font whose text looks wrong. A broken mapping belongs to one font."""
    fonts: dict[str, list[Fragment]] = defaultdict(list)
    for fragment in fragments:
        if not fragment.tall and not fragment.maths:
            fonts[fragment.font].append(fragment)
    suspects = [
        group
        for font, group in fonts.items()
        if not SYMBOL_FONT.search(font) and _looks_wrong(group, unmapped=UNKNOWN in font)
    ]
    if not suspects:
        return ()
    level = sorted((run for run in runs if not run.turn), key=lambda run: run.order)
    worst = sorted(suspects, key=len, reverse=True)[:4]
    return tuple(dict.fromkeys(sample for group in worst for sample in _samples(group, level)))


def _samples(fragments: Sequence[Fragment], lines: Sequence[Run]) -> Iterator[Run]:
    """The sound words of its line would hide a garbled one, but OCR misreads a letter or two alone."""
    legible = list(filter(_is_legible_alone, fragments))
    for fragment in sorted(legible or fragments, key=lambda each: len(each.text), reverse=True)[:_SAMPLES]:
        if owners := [line for line in lines if line.order <= fragment.order]:
            yield replace(owners[-1].at(fragment.box), text=fragment.text) if legible else owners[-1]


def _is_legible_alone(fragment: Fragment) -> bool:
    return len(fragment.text) >= 3 and not fragment.parts


def _looks_wrong(fragments: Sequence[Fragment], *, unmapped: bool) -> bool:
    text = "".join(
        " " * fragment.spaced + fragment.text + " " * (len(fragment.text) > 2) for fragment in fragments
    )
    size = len(text) - text.count(" ")
    # Lone unknown signs are bullets.
    unknown = sum(map(len, re.findall(rf"{UNKNOWN}{{2,}}|(?<=\w){UNKNOWN}", text)))
    if unknown >= max(8, 0.15 * size) or (unmapped and len(_WORD.findall(text)) >= 2):
        return True
    han = _HAN.findall(text)
    if sum(map(_is_rare, han)) > max(2, 0.3 * len(han)):
        return True
    if size < 12:
        return False
    mixed = (
        sum(len(word) for word in _WORD.findall(text) if _mixes_scripts(word)) if not text.isascii() else 0
    )
    odd_latin = sum(map(len, _ODD_LATIN.findall(text)))
    return mixed + odd_latin > 0.3 * size or _is_cipher(text, code=fragments[0].mono)


def _is_rare(character: str) -> bool:
    """Outside the everyday halves of the simplified Chinese, traditional Chinese and Japanese standards."""
    everyday = (("gb2312", b"\xd8"), ("big5", b"\xc7"), ("euc_jp", b"\xd0"))
    return not any(b"" < character.encode(codec, "ignore") < end for codec, end in everyday)


def _mixes_scripts(word: str) -> bool:
    return len({match.lastindex for match in _SCRIPT.finditer(word)}) > 1


def _is_cipher(text: str, *, code: bool) -> bool:
    # Each word counts once: a name that a page repeats says nothing more about its font.
    words = set(re.findall(r"[A-Za-z]{3,}", text))
    letters = "".join(words).lower()
    signs = len(re.findall(r"[!#$%&*+;<=>?@\\^`|~\"]", text))
    if not code and signs >= 12 and signs > 0.3 * len(text) and len(set(text)) > 14:
        return True
    if len(letters) < 20:
        return False
    surprise = sum(map(_SURPRISE.__getitem__, letters)) / len(letters)
    return surprise > _USUAL_SURPRISE + (2.5 if code else 1.6) / math.sqrt(len(letters))
