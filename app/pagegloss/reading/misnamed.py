"""Letters that a font calls one thing and draws as another. OCR of their lines has the last word."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from rapidfuzz.distance import Indel

from pagegloss.reading.access import PdfFile
from pagegloss.reading.document import drawing
from pagegloss.reading.fonts import SYMBOL_FONT
from pagegloss.reading.fragments import Fragment
from pagegloss.reading.glyph_shapes import Verdict, verdicts
from pagegloss.reading.spelling import is_word
from pagegloss.writing_systems import UNSPACED

# Latin, Greek and Cyrillic letters, and digits.
_ALPHABETIC = re.compile("[0-9A-Za-zÀ-ÖØ-öø-žΑ-ωЀ-џ]")
_UNSPACED = re.compile(f"(?!\\W)[{UNSPACED}]")
_UNSPACED_SAMPLES, _WORDS_TRIED = 4, 80
_WORD = re.compile("[A-Z]?[a-z]{3,}|[A-Z]{4,}")


def letters(file: PdfFile, number: int, fragments: Sequence[Fragment]) -> dict[str, set[str]]:
    """By face. The fragments must be spelt as the file has them."""
    pieces: dict[str, list[str]] = defaultdict(list)
    for fragment in fragments:
        if fragment.alpha and not fragment.maths:
            pieces[fragment.face].append(fragment.text)
    texts = {face: " ".join(each) for face, each in pieces.items() if not SYMBOL_FONT.search(face)}
    known = _verdicts_of(file)
    tried = {face: _worth_trying(text, known[face]) for face, text in texts.items()}
    for face, text in texts.items():
        if any(letter.isalpha() and known[face].get(letter) != Verdict.SOUND for letter in tried[face]):
            known[face] |= dict.fromkeys(_spelling(text), Verdict.SOUND)
    if wanted := [(face, letter) for face in tried for letter in tried[face] - known[face].keys()]:
        for (face, letter), verdict in verdicts(drawing(file, number), wanted).items():
            known[face][letter] = verdict
    judged = {face: {each: known[face][each] for each in tried[face] & known[face].keys()} for face in tried}
    return {face: wrong for face in tried if (wrong := _wrong_ones(judged[face], texts[face]))}


def places(text: str, fragments: Sequence[Fragment], wrong: dict[str, set[str]]) -> tuple[int, ...]:
    """Where those letters stand in the text that was written from these fragments."""
    if not any(fragment.face in wrong for fragment in fragments):
        return ()
    is_wrong = [letter in wrong.get(each.face, ()) for each in fragments for letter in each.text]
    shared = Indel.opcodes("".join(each.text for each in fragments), text).as_matching_blocks()
    return tuple(block.b + at for block in shared for at in range(block.size) if is_wrong[block.a + at])


@lru_cache(maxsize=16)
def _verdicts_of(file: PdfFile) -> dict[str, dict[str, Verdict]]:
    """By face and letter. A glyph is the same on every page."""
    return defaultdict(dict)


def _worth_trying(text: str, known: dict[str, Verdict]) -> set[str]:
    """A few Chinese characters stand for their font."""
    distinct = "".join(sorted(set(text)))
    unspaced = _UNSPACED.findall(distinct)
    samples = _UNSPACED.findall("".join(known)) + unspaced if unspaced else []
    return {*_ALPHABETIC.findall(distinct), *samples[:_UNSPACED_SAMPLES]}


def _spelling(text: str) -> set[str]:
    """Letters that spell words are rightly named, however they look. Junk may spell a short one by chance."""
    words = _WORD.findall(text)[:_WORDS_TRIED]
    spelt = list(filter(is_word, words))
    return set("".join(spelt)) if 2 * len(spelt) > len(words) and len("".join(spelt)) > 7 else set()


def _wrong_ones(judged: dict[str, Verdict], text: str) -> set[str]:
    """One glyph that is merely odd is its designer's whim."""
    unlike = {letter for letter, verdict in judged.items() if verdict}
    if 3 * len(unlike) > len(judged):
        return set(filter(str.isalnum, text))
    wrong = {letter for letter in unlike if judged[letter] == Verdict.OTHER}
    digits = set(filter(str.isdecimal, judged))
    return wrong | digits if 2 * len(unlike & digits) > len(digits) else wrong
