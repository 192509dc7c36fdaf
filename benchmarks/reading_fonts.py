"""Reads a few letters or digits in each font, within a sound line, rightly named and then wrongly.

python -m benchmarks.reading_fonts FOLDER_OF_FONTS
"""

import argparse
import asyncio
import random
import string
import tempfile
from collections import Counter
from pathlib import Path

import pymupdf

from benchmarks.reading import open_reader
from pagegloss.workers import shutdown_workers

WORDS = ("B", "n", "Qt", "kg", "DNA", "Oslo", "Kyoto", "Limestone", "7", "42", "365", "90210")
BEFORE, AFTER = "The label on the box said", "and nothing more"


def add_page(document: pymupdf.Document, font: Path, word: str, rng: random.Random | None) -> None:
    """With `rng`, the font calls each letter by another letter, and each digit by another digit."""
    single, face = pymupdf.open(), pymupdf.Font(fontfile=str(font))
    page = single.new_page(width=500, height=200)
    xref = page.insert_font("own", str(font))
    page.insert_text((40, 100), f"{BEFORE} ", fontsize=14)
    left = 40 + pymupdf.get_text_length(f"{BEFORE} ", fontsize=14)
    page.insert_text((left, 100), word, fontsize=14, fontname="own")
    page.insert_text((left + face.text_length(word, 14) + 4, 100), AFTER, fontsize=14)
    pairs = []
    for letter in sorted(set(word)):
        others = string.digits if letter.isdigit() else string.ascii_lowercase
        named = rng.choice(others.replace(letter.lower(), "")) if rng else letter
        pairs.append(f"<{face.has_glyph(ord(letter)):04x}> <{ord(named):04x}>")
    mapping = f"1 begincodespacerange <0000> <ffff> endcodespacerange {len(pairs)} beginbfchar"
    stream = int(single.xref_get_key(xref, "ToUnicode")[1].split()[0])
    single.update_stream(stream, f"begincmap {mapping} {' '.join(pairs)} endbfchar endcmap".encode())
    # As if it were one of many subsets.
    name = "".join(string.ascii_uppercase[int(digit)] for digit in f"{len(document):06}") + "+Own"
    for part in (xref, int(single.xref_get_key(xref, "DescendantFonts")[1].strip("[").split()[0])):
        single.xref_set_key(part, "BaseFont", f"/{name}")
    document.insert_pdf(single)


async def outcomes(path: Path, words: list[str]) -> Counter[tuple[str, str]]:
    reader, numbers = await open_reader(path)
    found: Counter[tuple[str, str]] = Counter()
    for number, word in zip(numbers, words, strict=True):
        reading = await reader.reading(number)
        is_right = "".join(reading.text.split()) == "".join(f"{BEFORE}{word}{AFTER}".split())
        kind = "digits" if word.isdigit() else "1 or 2 letters" if len(word) < 3 else "3 or more letters"
        outcome = "right" if is_right else "misread by OCR" if reading.by_ocr else "wrong"
        found[kind, "flagged" if reading.unread else outcome] += 1
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    fonts = sorted(arguments.folder.rglob("*.[ot]tf"))
    fonts = [font for font in fonts if pymupdf.Font(fontfile=str(font)).has_glyph(ord("k"))]
    cases = [(font, word) for font in fonts for word in rng.sample(WORDS, 3)]
    with tempfile.TemporaryDirectory() as folder:
        for name, scrambler in (("sound", None), ("garbled", rng)):
            with pymupdf.open() as document:
                for font, word in cases:
                    add_page(document, font, word, scrambler)
                document.save(path := Path(folder, f"{name}.pdf"))
            for (kind, outcome), count in sorted(asyncio.run(outcomes(path, [w for _, w in cases])).items()):
                print(f"{len(fonts)} fonts, {name:8} {kind:18} {outcome:15} {count}")
            shutdown_workers()


if __name__ == "__main__":
    main()
