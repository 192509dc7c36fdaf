"""Every flag that a note can carry, as a template that a user interface can translate."""

import re
from enum import StrEnum


class Flag(StrEnum):
    EMPTY = "The model gave an empty reply."
    ONLY_REASONING = "The model reasoned but gave no answer."
    REFUSAL = "The model declined, or asked for the page instead of reading it."
    FILTERED = "The provider's content filter stopped the reply."
    ECHO = "The note repeats the instructions."
    COPY = "The note only copies the page."
    LOOP = "The model began to repeat itself and was stopped."
    CUT_OFF = "The note was cut off at the output limit."
    LANGUAGE = "The note is not in {language}."
    TEXT_LOST = "Part of the page seems to be missing."
    TEXT_ADDED = "The note holds much that is not on the page."
    NUMBERS_LOST = "Numbers on the page are missing: {numbers}."
    GLOSSARY = "Glossary terms were not used: {terms}."
    NO_CARDS = "The model wrote no card that the page supports."
    QUOTES_UNCHECKED = "The quotes could not be checked against the page."
    NO_CITATIONS = "The overview cites no pages."
    WRONG_CITATIONS = "The overview cited pages that it was not given: {pages}."
    PAGES_LEFT_OUT = "The overview leaves out pages that have no note: {pages}."
    NOT_REPAIRED = "The model's reply could not be used, so some text was left as it was."
    NUMBER_CHANGED = "A number was changed: {before} → {after}."
    NAME_CHANGED = "A name may have been changed: {before} → {after}."

    @classmethod
    def parse(cls, sentence: str) -> "tuple[Flag, dict[str, str]] | None":
        """The template that a stored flag was made from, and the values that filled it."""
        for flag in cls:
            pattern = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.*?)", re.escape(flag))
            if match := re.fullmatch(pattern, sentence, re.DOTALL):
                return flag, match.groupdict()
        return None


# The faults of one reply, each with the sentence that tells the user of it.
Faults = dict[Flag, str]


def fault(flag: Flag, **values: str) -> Faults:
    return {flag: flag.format(**values)}


def listed(items: list[str], most: int = 6) -> str:
    return ", ".join(items[:most]) + (", …" if len(items) > most else "")
