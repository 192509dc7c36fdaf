"""The terms that a translation must render in a given way."""

import csv
import io
import re
from collections.abc import Sequence

from pagegloss.errors import InputError

_REMEDY = "Give each term a row of two columns: the term, then its translation."
_DELIMITERS = "\t,;|，="
_SOURCE_HEADER = re.compile(
    r"(source|original|src|from)([ _](term|text|word))?|terms?|word|english|en|原文|术语|英文"
)
_TARGET_HEADER = re.compile(
    r"(target|translation|translated|tgt|to)([ _](term|text|word))?|译文|译名|翻译|中文"
    r"|chinese|english|french|german|spanish|japanese|zh([-_]\w+)?|en|fr|de|es|ja"
)


def parse_glossary(text: str, name: str) -> tuple[tuple[str, str], ...]:
    """Rows of term and translation. A header row, a title above it and further columns are ignored."""
    text = re.sub(r"\Asep=.\s*\n", "\n", text.lstrip("\ufeff"))
    try:
        tables = [_rows(text, delimiter) for delimiter in _DELIMITERS]
    except csv.Error as error:
        raise InputError(f"{name} is not a CSV file: {error}.", _REMEDY) from error
    rows = max(tables, key=lambda table: sum(sum(map(bool, cells)) > 1 for _, cells in table))
    rows, source, target = _below_header(rows)
    terms: dict[str, tuple[str, str]] = {}
    for line, cells in rows:
        term, translation = (cells[column] if column < len(cells) else "" for column in (source, target))
        if not term or not translation:
            raise InputError(f"Line {line} of {name} has only {term or translation or cells[-1]!r}.", _REMEDY)
        if terms.setdefault(term, (term, translation))[1] != translation:
            raise InputError(f"Line {line} of {name} gives {term!r} a second translation.", "Keep one.")
    if not terms:
        raise InputError(f"{name} holds no terms.", _REMEDY)
    return tuple(terms.values())


def terms_in(text: str, glossary: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Only these are sent with a page, so a large glossary costs nothing. The longest match wins."""
    rest = " ".join(text.casefold().split())
    found = []
    for term, translation in sorted(glossary, key=lambda entry: (-len(entry[0]), entry)):
        key = term.casefold()
        if key in rest:
            pattern = rf"(?<![a-z]){re.escape(key)}(e?s)?(?![a-z])" if key.isascii() else re.escape(key)
            rest, count = re.subn(pattern, "\0", rest)
            if count:
                found.append((term, translation))
    return found


def _rows(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, [" ".join(cell.split()) for cell in row]) for row in reader]
    return [(line, cells) for line, cells in rows if any(cells) and not cells[0].startswith("# ")]


def _below_header(rows: list[tuple[int, list[str]]]) -> tuple[list[tuple[int, list[str]]], int, int]:
    """The rows that hold terms, and which columns have the term and the translation."""
    for index, (_, cells) in enumerate(rows):
        names = [cell.casefold() for cell in cells]
        for source in (column for column, name in enumerate(names) if _SOURCE_HEADER.fullmatch(name)):
            for target, name in enumerate(names):
                if target != source and _TARGET_HEADER.fullmatch(name):
                    return rows[index + 1 :], source, target
        if sum(map(bool, cells)) > 1:
            break
    first = min((next(i for i, cell in enumerate(cells) if cell) for _, cells in rows), default=0)
    return rows, first, first + 1
