"""Undoes the tricks by which files draw their letters: overprinting, loose accents, spacing, ligatures."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from statistics import median

from pagegloss.reading.fragments import Fragment
from pagegloss.reading.page import CJK, RTL_CHAR, UNKNOWN, Box
from pagegloss.reading.spelling import is_word

_ACCENTS = {sign: unicodedata.normalize("NFKD", sign)[-1] for sign in "´˜¯˘˙¨˚˝¸˛"}
_ACCENTS |= {"`": "\u0300", "ˆ": "\u0302", "^": "\u0302", "~": "\u0303", "ˉ": "\u0304", "ˇ": "\u030c"}
_ACCENT = re.compile(f"[{''.join(_ACCENTS)}]")
_LETTER = rf"[^\W\d_{CJK}]"
_LETTER_SPACED = re.compile(rf"(?<!\S)(?:\S{{1,2}} +){{3,}}\S(?!{_LETTER}{{2}})")
_LONG_WORD = re.compile(rf"{_LETTER}{{11,}}|^{_LETTER}{{5,}}$")
_SPACE_IN_CJK = re.compile(f"(?<=[{CJK}]) (?=[{CJK}])")
_WIDE_SPACE = re.compile(" {3,}")
_LIGATURES = ("fi", "ti", "fl", "ff", "ffi", "tt", "ft", "tf", "ffl", "tti", "Th")
# A sign, digit or capital among small letters; or one that no word begins with, at the start of one.
_STRAY = re.compile(
    r"(?<=[a-z])[^a-z\s.,:;'’/_–—-](?=[a-z])|(?<![^\s(“])[^A-Za-z\s“‘\"'_–—-](?=[a-z])|(?<=[a-z]{2})\ufffd"
)
_NARROW = "()[]!|"


def mended(fragments: Sequence[Fragment]) -> list[Fragment]:
    """For fragments of one direction, in the order of drawing."""
    found = _without_overprints(fragments)
    _join_accents(found)
    found = [fragment for fragment in found if fragment.text.strip() or fragment.bracket]
    for fragment in found:
        if not (fragment.mono or fragment.maths or RTL_CHAR.search(fragment.text)):
            _respace(fragment)
    _restore_ligatures(found)
    return [piece for fragment in found for piece in _at_wide_spaces(fragment)]


def _without_overprints(fragments: Sequence[Fragment]) -> list[Fragment]:
    """Shadows, imitation bold and flattened transparency draw letters again, in any grouping."""
    kept: list[Fragment] = []
    by_height: dict[int, list[Fragment]] = defaultdict(list)
    for fragment in fragments:
        reach = 0.12 * fragment.size
        twins = [
            other
            for height in range(int(fragment.baseline - reach), int(fragment.baseline + reach) + 1)
            for other in by_height.get(height, ())
            if other.x0 < fragment.x1 - reach and fragment.x0 < other.x1 - reach
            if abs(other.size - fragment.size) < reach
        ]
        fresh = list(_new_letters(fragment, twins, reach)) if twins and not fragment.bracket else [fragment]
        for twin in () if fresh else twins:
            is_same = (twin.text, twin.colour) == (fragment.text, fragment.colour)
            twin.heavy |= is_same and twin.x0 != fragment.x0
        kept += fresh
        by_height[int(fragment.baseline)] += fresh
    return kept


def _new_letters(fragment: Fragment, twins: Sequence[Fragment], reach: float) -> Iterator[Fragment]:
    drawn: dict[str, list[float]] = defaultdict(list)
    for twin in twins:
        for letter, left in zip(twin.text, twin.lefts, strict=True):
            drawn[letter].append(left)
    again = {
        index: any(abs(left - other) < reach for other in drawn[letter])
        for index, (letter, left) in enumerate(zip(fragment.text, fragment.lefts, strict=True))
        if letter != " "
    }
    stretches = [(repeated, list(indices)) for repeated, indices in groupby(again, again.__getitem__)]
    # Different words that overlap share a letter here and there.
    if not 0 < len(stretches) <= 3 or (len(stretches) > 1 and sum(again.values()) < 2):
        yield fragment
        return
    pieces = fragment.split(*(indices[0] for _, indices in stretches[1:]))
    yield from (
        piece for piece, (repeated, _) in zip(pieces, stretches, strict=True) if piece and not repeated
    )


def _join_accents(fragments: Sequence[Fragment]) -> None:
    """TeX draws an accent and its letter as two glyphs, one over the other."""
    for position, fragment in enumerate(fragments):
        for accent in reversed(list(_ACCENT.finditer(fragment.text))):
            index = accent.start()
            if fragment.text[index : index + 1] != accent[0]:
                continue
            middle = (fragment.lefts[index] + fragment.rights[index]) / 2
            near = [(fragment, at) for at in range(max(0, index - 2), min(index + 3, len(fragment.text)))]
            near += [(later, 0) for later in fragments[position + 1 : position + 2]]
            near += [(earlier, len(earlier.text) - 1) for earlier in fragments[position - 1 : position]]
            for owner, at in near:
                letter = owner.text[at : at + 1]
                if (
                    letter.isalpha()
                    and letter not in _ACCENTS
                    and owner.lefts[at] < middle < owner.rights[at]
                    and abs(owner.baseline - fragment.baseline) < 0.6 * owner.size
                ):
                    _put_accent(fragment, index, owner, at)
                    break


def _put_accent(fragment: Fragment, index: int, owner: Fragment, at: int) -> None:
    accented = owner.text[at].replace("ı", "i") + _ACCENTS[fragment.text[index]]
    start, end = index, index + 1
    # MuPDF takes the step to the accent, or on from it, for a space.
    before, after = (
        len(fragment.text[:start].rstrip()),
        len(fragment.text) - len(fragment.text[end:].lstrip()),
    )
    if before and after < len(fragment.text):
        if fragment.lefts[after] - fragment.rights[before - 1] < 0.15 * fragment.size:
            start, end = before, after
    elif owner is not fragment and at == 0 and not before:
        owner.spaced = fragment.spaced
    accented = unicodedata.normalize("NFC", accented)
    if owner is fragment and at < start:
        fragment.respell(start, end, "")
        owner.respell(at, at + 1, accented)
    else:
        owner.respell(at, at + 1, accented)
        fragment.respell(start, end, "")


def _respace(fragment: Fragment) -> None:
    """MuPDF puts a space wherever a gap passes a fixed width, whatever the line's other gaps are."""
    for match in reversed(list(_LETTER_SPACED.finditer(fragment.text))):
        _close_up(fragment, *match.span())
    if fragment.typed_spaces:
        return
    for space in reversed(list(_SPACE_IN_CJK.finditer(fragment.text))):
        if fragment.lefts[space.end()] - fragment.rights[space.start() - 1] < 0.3 * fragment.size:
            fragment.respell(*space.span(), "")
    for word in reversed(list(_LONG_WORD.finditer(fragment.text))):
        start, end = word.span()
        reached = accumulate(fragment.rights[start : end - 1], max)
        gaps = [left - right for left, right in zip(fragment.lefts[start + 1 : end], reached, strict=True)]
        if max(gaps) > (wide := max(median(gaps), 0) + 0.1 * fragment.size) and not is_word(word[0]):
            for offset in reversed([offset for offset, gap in enumerate(gaps, 1) if gap > wide]):
                fragment.respell(start + offset, start + offset, " ")


def _close_up(fragment: Fragment, start: int, end: int) -> None:
    places = [index for index in range(start, end) if fragment.text[index] != " "]
    letters = "".join(fragment.text[index] for index in places)
    gaps = [fragment.lefts[b] - fragment.rights[a] for a, b in pairwise(places)]
    usual = median(gaps)
    # Short words have no gaps within them, and "a b c d" is a list.
    is_list = all(ord(b) - ord(a) == 1 for a, b in pairwise(letters))
    if min(gaps) < 0.04 * fragment.size and sum(gap < 0.04 * fragment.size for gap in gaps) > len(gaps) / 8:
        return
    if is_list or usual > 0.7 * fragment.size or len(re.findall(_LETTER, letters)) < 0.7 * len(letters):
        return
    wide = [gap > usual + 0.15 * fragment.size for gap in gaps]
    if (
        not (any(wide) and len(letters) > 6)
        and not is_word(letters)
        and not (letters.isupper() and len(letters) > 6)
    ):
        return
    for a, b, is_wide in reversed(list(zip(places, places[1:], wide, strict=False))):
        fragment.respell(a + 1, b, " " * is_wide)


def _restore_ligatures(fragments: Sequence[Fragment]) -> None:
    """A font may name its "fi" or "ti" by any sign. The glyph is known by its width and by its words."""
    suspects = {
        _glyph(fragment, stray.start())
        for fragment in fragments
        if not (fragment.mono or fragment.maths)
        for stray in _STRAY.finditer(fragment.text)
        if _glyph(fragment, stray.start())[2] != _glyph(fragment, min(stray.end(), len(fragment.text) - 1))[2]
        or stray[0] not in _NARROW  # in a typewriter's font even a bracket is wide
    }
    for glyph in sorted(glyph for glyph in suspects if 0.45 < glyph[2] < 1.1):
        font, sign, _ = glyph
        uses = [
            (fragment, index)
            for fragment in fragments
            if fragment.font == font and sign in fragment.text
            for index, letter in enumerate(fragment.text)
            if letter == sign and _glyph(fragment, index) == glyph
        ]
        around = {_letters_around(fragment.text, index) for fragment, index in uses}
        fits = {
            ligature: [a + b for a, b in around if is_word(a + ligature + b) and not is_word(a + sign + b)]
            for ligature in _LIGATURES
        }
        best = max(fits, key=lambda ligature: len(fits[ligature]))
        # A bracket is never this wide. Any other sign needs more proof than "5g" or "#x".
        odd = sign in _NARROW + UNKNOWN
        proof = sum(len(letters) for letters in fits[best] if odd or len(letters) > 2)
        if len(fits[best]) > 0.6 * len(around) and proof >= (2 if odd else 6):
            letters = best
        elif sign in _NARROW and glyph[2] < 0.7 and any(a and b for a, b in around):
            letters = UNKNOWN
        else:
            continue
        for fragment, index in reversed(uses):
            fragment.respell(index, index + 1, letters)


def _glyph(fragment: Fragment, index: int) -> tuple[str, str, float]:
    width = (fragment.rights[index] - fragment.lefts[index]) / fragment.size
    return fragment.font, fragment.text[index], round(width, 2)


def _letters_around(text: str, index: int) -> tuple[str, str]:
    before, after = re.findall("[A-Za-z]*$", text[max(0, index - 20) : index])[0], text[index + 1 :]
    return before, re.findall("^[a-z]*", after)[0]


def _at_wide_spaces(fragment: Fragment) -> list[Fragment]:
    """Columns and room for a formula are often made with the space bar."""
    if fragment.mono or "   " not in fragment.text:
        return [fragment]
    return [
        piece
        for piece in fragment.split(*(gap.end() for gap in _WIDE_SPACE.finditer(fragment.text)))
        if piece
    ]


def restore_underscores(fragments: Sequence[Fragment], rules: Sequence[Box]) -> None:
    """TeX's oldest fonts have no underscore, so it draws a short rule between the letters."""
    short = {(round(rule[0] / 2), round(rule[3] / 2)) for rule in rules if rule[2] - rule[0] < 15}
    for before, after in pairwise(fragments) if short else ():
        x, y = round(before.x1 / 2), round(before.baseline / 2)
        fits = (
            before.text
            and before.baseline == after.baseline
            and 0.25 < (after.x0 - before.x1) / before.size < 0.7
        )
        if fits and short & {(x, y), (x + 1, y), (x, y + 1), (x + 1, y + 1)}:
            before.text, before.x1, after.spaced = f"{before.text}_", after.x0, False
            before.lefts.append(before.rights[-1])
            before.rights.append(after.x0)


def with_strikes(fragments: list[Fragment], rules: Sequence[Box]) -> list[Fragment]:
    """Marks the letters that a line runs through. A line that runs on past the text is part of a drawing."""
    by_height: dict[int, list[Fragment]] = defaultdict(list)
    for fragment in fragments if rules else ():
        if not fragment.tall and fragment.alpha:
            low, high = fragment.baseline - 0.17 * fragment.size, fragment.baseline - 0.47 * fragment.size
            for height in range(round(high), round(low) + 1):
                by_height[height].append(fragment)
    strikes: dict[Fragment, list[tuple[float, float]]] = defaultdict(list)
    for left, top, right, bottom in rules:
        level = by_height.get(round((top + bottom) / 2), ())
        crossed = [each for each in level if min(each.x1, right) - max(each.x0, left) > 0.3 * each.size]
        covered = sum(min(each.x1, right) - max(each.x0, left) for each in crossed)
        slack = 0.45 * crossed[0].size if crossed else 0
        ends_in_text = any(each.x0 - slack < left for each in crossed) and any(
            right < each.x1 + slack for each in crossed
        )
        if ends_in_text and covered > 0.7 * (right - left):
            for fragment in crossed:
                strikes[fragment].append((left, right))
    return [
        piece for each in fragments for piece in (_struck(each, strikes[each]) if each in strikes else [each])
    ]


def _struck(fragment: Fragment, strikes: list[tuple[float, float]]) -> Iterator[Fragment]:
    def is_struck(index: int) -> bool:
        middle = (fragment.lefts[index] + fragment.rights[index]) / 2
        return any(left < middle < right for left, right in strikes)

    stretches = [(struck, next(indices)) for struck, indices in groupby(range(len(fragment.text)), is_struck)]
    pieces = fragment.split(*(start for _, start in stretches[1:]))
    for piece, (struck, _) in zip(pieces, stretches, strict=True):
        if piece:
            piece.struck = struck
            yield piece
